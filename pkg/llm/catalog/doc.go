// Package catalog knows the vendors, their models and their prices.
// [Catalog.Resolve] turns a name such as "anthropic/claude-sonnet-4-6" into a model
// that can be called, and [Catalog.Models] lists a vendor's models.
//
// An error from this package is an *llm.Error if a server failed, the cause of
// the context if that ended, and otherwise a mistake in the caller's settings.
//
// # Adding a vendor
//
// Add a row to the table in builtin.go, whose comment gives the steps. A program or
// a config file adds its own through [Catalog.Custom].
//
// # How a name is resolved
//
// Resolve picks the vendor (choose.go), finds its address and wire (server.go) and
// its key (key.go), looks up the model's limits and price (describe.go), and makes
// the wire's client (connect.go).
//
// A call costs what the provider reports. Failing that, its price is the first that
// is set of [Choice.Price], the model's row, the vendor's row and models.tsv. That
// table applies only at a vendor's own address. It has the rates for long prompts,
// regions and service tiers, but no off-peak discounts or fees for a vendor's own tools.
//
// # Clouds
//
// On a cloud, the address and the wire depend on the model (clouds.go).
//
// On Azure, the model is the name of a deployment. An endpoint without a path gets
// /openai/v1 and the Responses API, and one with /deployments/ in it gets chat. A
// deployment named claude-* gets /anthropic and that API, as does any at an endpoint
// that ends in /anthropic.
//
// On Bedrock, a model with an inference profile ("global.", "us.") or a version (":0")
// is at bedrock-runtime.REGION.amazonaws.com, and any other at
// bedrock-mantle.REGION.api.aws. Claude gets Anthropic's API, GPT gets Responses and
// the rest get chat, so a model that has only the Converse API needs a gateway. Without
// a Bedrock API key, requests are signed with the AWS_* keys (aws.go).
//
// On Vertex AI, Claude gets Anthropic's API and the rest get Gemini's. The token comes
// from a key command, CLOUDSDK_AUTH_ACCESS_TOKEN, the file that
// GOOGLE_APPLICATION_CREDENTIALS names (google.go), or gcloud, in that order.
//
// On Bedrock and Vertex AI, a base URL without a path replaces only the host.
package catalog
