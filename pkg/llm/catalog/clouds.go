package catalog

import (
	"fmt"
	"slices"
	"strings"

	"agentctl/pkg/llm/anthropic"
)

// A route is where a cloud serves one model, and on which wire.
type route struct{ api, origin, path string }

const gcloudToken = "gcloud auth print-access-token"

// bedrockRoute picks one of Bedrock's two hosts. It needs no region if the user gave an address.
func bedrockRoute(c Catalog, model string, hasAddress bool) (route, error) {
	region, err := c.awsRegion()
	if err != nil && !hasAddress {
		return route{}, err
	}
	r := route{api: apiChat, origin: "https://bedrock-mantle." + region + ".api.aws", path: "/openai/v1"}
	if isOnRuntime(model) {
		r.origin = "https://bedrock-runtime." + region + ".amazonaws.com"
	} else if lookUp(vendorBedrock, model).has(noteShortPath) {
		r.path = "/v1"
	}
	if strings.Contains(model, "anthropic.") {
		r.api = apiAnthropic
		r.path = "/anthropic"
	} else if strings.Contains(model, "openai.gpt-") && !strings.Contains(model, "gpt-oss") {
		r.api = apiResponses
	}
	return r, nil
}

// isOnRuntime reports whether bedrock-runtime, the older host, serves model: an
// inference profile ("us.anthropic.…"), an ARN, or a name with a version.
func isOnRuntime(model string) bool {
	scope, _, _ := strings.Cut(model, ".")
	return strings.Contains(model, ":") || len(scope) == 2 || slices.Contains([]string{"global", "apac", "us-gov"}, scope)
}

var azureHosts = []string{"*.openai.azure.com", "*.cognitiveservices.azure.com", "*.services.ai.azure.com"}

// azureClaudePath is where an Azure resource serves Claude, on Anthropic's wire.
const azureClaudePath = "/anthropic"

func isClaudeOnAzure(path, model string) bool {
	return strings.HasSuffix(path, azureClaudePath) || path == "" && strings.HasPrefix(model, "claude-")
}

// vertexRoute reads both Google's and Anthropic's variables. Anthropic's win for Claude.
func vertexRoute(c Catalog, model string, _ bool) (route, error) {
	projects := []string{"GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID"}
	locations := []string{"GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION"}
	r := route{api: apiGemini}
	publisher := "/publishers/google"
	if strings.HasPrefix(model, "claude-") {
		r.api = apiAnthropic
		publisher = anthropic.VertexPath
		slices.Reverse(projects)
		slices.Reverse(locations)
	}
	project, err := c.cloudID("a project", projects...)
	if err != nil {
		return route{}, err
	}
	location := "global"
	if c.firstSet(locations) != "" {
		location, err = c.cloudID("a location", locations...)
		if err != nil {
			return route{}, err
		}
	}
	switch location {
	case "global":
		r.origin = "https://aiplatform.googleapis.com"
	case "us", "eu":
		r.origin = "https://aiplatform." + location + ".rep.googleapis.com"
	default:
		r.origin = "https://" + location + "-aiplatform.googleapis.com"
	}
	r.path = "/v1/projects/" + project + "/locations/" + location + publisher
	return r, nil
}

// cloudID returns the region, project or location in the first of variables that is
// set. It becomes part of an address, so a value that could change the host is refused.
func (c Catalog) cloudID(what string, variables ...string) (string, error) {
	variable := c.firstSet(variables)
	value := c.getenv(variable)
	if value == "" {
		return "", fmt.Errorf("the provider needs %s; set %s", what, variables[0])
	}
	if strings.Trim(value, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return "", fmt.Errorf("%s is %q, which is not %s; give its id, in small letters, digits and dashes", variable, value, what)
	}
	return value, nil
}
