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

// bedrockRoute needs a region only if there is no address.
func bedrockRoute(c Catalog, model string, hasAddress bool) (route, error) {
	region, err := c.awsRegion()
	if err != nil && !hasAddress {
		return route{}, err
	}
	r := route{apiChat, "https://bedrock-mantle." + region + ".api.aws", "/openai/v1"}
	if isOnRuntime(model) {
		r.origin = "https://bedrock-runtime." + region + ".amazonaws.com"
	} else if lookUp(vendorBedrock, model).has(noteShortPath) {
		r.path = "/v1"
	}
	if strings.Contains(model, "anthropic.") {
		r.api, r.path = apiAnthropic, "/anthropic"
	} else if strings.Contains(model, "openai.gpt-") && !strings.Contains(model, "gpt-oss") {
		r.api = apiResponses
	}
	return r, nil
}

// isOnRuntime holds for what the older host serves: an inference profile ("us.anthropic.…"),
// an ARN, or a name with a version.
func isOnRuntime(model string) bool {
	scope, _, _ := strings.Cut(model, ".")
	return strings.Contains(model, ":") || len(scope) == 2 || slices.Contains([]string{"global", "apac", "us-gov"}, scope)
}

// azureClaudePath is where an Azure resource serves Claude, on Anthropic's wire.
const azureClaudePath = "/anthropic"

func isClaudeOnAzure(path, model string) bool {
	return strings.HasSuffix(path, azureClaudePath) || path == "" && strings.HasPrefix(model, "claude-")
}

func vertexRoute(c Catalog, model string, _ bool) (route, error) {
	projects := []string{"GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID"}
	locations := []string{"GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION"}
	r, publisher := route{api: apiGemini}, "/publishers/google"
	if strings.HasPrefix(model, "claude-") {
		r.api, publisher = apiAnthropic, anthropic.VertexPath
		slices.Reverse(projects)
		slices.Reverse(locations)
	}
	project, err := c.place("a project", projects...)
	if err != nil {
		return route{}, err
	}
	location := "global"
	if c.firstSet(locations) != "" {
		if location, err = c.place("a location", locations...); err != nil {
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

// place returns the first of variables that is set. It becomes part of an
// address, so it must not be able to lead a key elsewhere.
func (c Catalog) place(what string, variables ...string) (string, error) {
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
