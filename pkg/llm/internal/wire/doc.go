// Package wire is the code that all model APIs share. A wire is one API's format
// of requests and replies: OpenAI's chat and Responses, Anthropic's, Gemini's and
// Ollama's.
//
// A wire's package gives [NewClient] a [Protocol], which names its [Decoder], and
// gives [Client.Generate] a function that encodes a [Request] as a [Body]. Package
// ollama is the shortest example. Package conformance tests every wire alike.
//
// # One call
//
//  1. The wire encodes the request, with [JSON] and [Request.Turns].
//  2. The Client sends it (http.go), and sends it again if the server refuses a
//     field (refusal.go).
//  3. A stream splits the response into JSON payloads (stream.go).
//  4. The Decoder passes what each payload holds to a [Builder], which emits the
//     deltas and assembles the llm.Reply (builder.go).
//  5. A failure gets an llm.Code (classify.go) and a message (explain.go).
//
// Retries and fallback models are the caller's business.
//
// # Refused fields
//
// When a server refuses a request and names a field, the request is sent again in
// another form, and so are later requests of the same kind to that model. This
// uses none of the caller's retries. features.go lists the fields, the wordings
// that name them, and what is sent instead. After a refusal that names no field,
// that one request is tried without the PDFs from tools, then without the schema,
// and then without the images from tools.
//
// # When a reply is whole
//
// A reply needs a finish reason or its wire's end marker, and no error before or
// after it.
//
//   - A good finish reason, such as "stop", makes it whole. If the connection stays
//     open, it is left after 2 s without data, or 0.1 s after the end marker.
//   - A finish reason for length or refusal becomes the reply's llm.StopReason.
//   - Any finish reason that [StopFor] does not know, such as "timeout", is
//     llm.CodeUnavailable. So is "tool_calls" on a reply without a call.
//   - A good finish reason may come too early: before any text or call, after
//     reasoning or a server's own tool, on the first chat chunk, in a stream that has
//     already gone on after one, and always on Gemini. Then the reply is whole only
//     with the end marker or a clean end of the body, and the idle timeout applies.
//   - Part of an event after the finish reason, and then no more, is llm.CodeNetwork.
//   - A line of over 32 MiB, or a reply of over 128 MiB, is llm.CodeProtocol.
//
// Reasoning that a server leaves at the start of the text, as in a <think> block,
// is no part of the answer (think.go).
package wire
