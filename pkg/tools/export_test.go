package tools

// FetchThrough is Fetch with a proxy that does not come from the environment.
var FetchThrough = fetchThrough
