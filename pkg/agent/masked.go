package agent

import (
	"encoding/json"
	"strings"
)

// Masked returns event as it may be stored: with masks in place of the secrets of
// the input that the run has put back in its answer.
func Masked(event Event) Event {
	if child, ok := event.(*Child); ok && child.Event != nil {
		masked := *child
		masked.Event = Masked(child.Event)
		return &masked
	}
	hider := event.Head().hider
	if hider == nil {
		return event
	}
	switch event := event.(type) {
	case *Token:
		return &Token{Header: event.Header, Token: hider.Replace(event.Token)}
	case *ModelStream:
		masked := *event
		masked.Event.Content = hider.Replace(event.Event.Content)
		return &masked
	case *Check:
		masked := *event
		masked.Detail = hider.Replace(event.Detail)
		return &masked
	case *Warning:
		return &Warning{Header: event.Header, Warning: hider.Replace(event.Warning), Code: event.Code}
	case *Failure:
		return &Failure{Header: event.Header, Error: hider.Replace(event.Error), Code: event.Code}
	case *Done:
		masked := *event.Result
		masked.Output = masked.Output.masked(hider)
		masked.LastText = hider.Replace(masked.LastText)
		masked.Error = Reason(hider.Replace(string(masked.Error)))
		return &Done{Header: event.Header, Result: &masked}
	}
	return event
}

// masked gives text in place of JSON that had a secret as a number. hider may be nil.
func (o Output) masked(hider *strings.Replacer) Output {
	if hider == nil {
		return o
	}
	text := hider.Replace(o.Text)
	return Output{Text: text, IsJSON: o.IsJSON && json.Valid([]byte(text))}
}
