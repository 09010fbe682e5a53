package catalog_test

import (
	"context"
	"fmt"
	"log"

	"agentctl/pkg/llm/catalog"
)

func ExampleCatalog_Resolve() {
	keys := map[string]string{"ANTHROPIC_API_KEY": "sk-example"}
	models := catalog.Catalog{Getenv: func(name string) string { return keys[name] }} // nil reads the real environment
	found, err := models.Resolve(context.Background(), catalog.Choice{Model: "claude-haiku-4-5"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(found.Model.Vendor, found.API, found.BaseURL)
	// Output: anthropic anthropic https://api.anthropic.com
}
