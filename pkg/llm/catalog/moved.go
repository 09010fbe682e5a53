package catalog

// Moved reports whether a variable such as OPENAI_BASE_URL or OLLAMA_HOST
// replaces the provider's own address.
func (c Catalog) Moved(provider string) bool {
	v, err := c.vendor(provider)
	return err == nil && c.getenv(v.baseURLEnv) != ""
}
