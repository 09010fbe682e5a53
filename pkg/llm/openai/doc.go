// Package openai speaks OpenAI's two wires: chat completions ([NewChat]), which many
// other vendors and servers copy, and Responses ([NewResponses]).
//
//	provider := openai.NewChat(llm.Endpoint{BaseURL: "http://localhost:8080/v1"}, openai.Dialect{})
//	model := llm.Model{Name: name, Provider: provider}
//
// Package catalog does this from a name, and adds the window and the price. Its
// table of vendors gives each one a [Dialect], which says how it differs.
//
// # What is sent
//
//   - Reasoning is an effort or a switch, by [Dialect.Reasoning]. A model that refuses
//     "off" gets the lowest level that it takes, or no setting.
//   - A conversation of over about 500 tokens asks to be cached, by [Dialect.Cache],
//     unless it is one question without tools. Conversations that share their start
//     have one prompt_cache_key, or a mark at the end of that start.
//   - The objects of an answer's schema get "additionalProperties": false if the server
//     then enforces it, and every answer still fits the original.
//   - On chat, the images and PDFs from tools follow the results, in a user message.
//
// The go-openai library lists the models, and has the types of chat's tools and
// response format. Its messages and streams are not used: they drop the fields that
// other vendors add, and take a stream that was cut for one that is whole.
package openai
