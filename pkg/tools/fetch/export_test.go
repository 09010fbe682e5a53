package fetch

// Through is Tool with a proxy that does not come from the environment.
var Through = through
