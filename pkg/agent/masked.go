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
	remasker := event.Head().remasker
	if remasker == nil {
		return event
	}
	switch event := event.(type) {
	case *Token:
		return &Token{Header: event.Header, Token: remasker.Replace(event.Token)}
	case *ModelStream:
		masked := *event
		masked.Event.Content = remasker.Replace(event.Event.Content)
		return &masked
	case *Check:
		masked := *event
		masked.Detail = remasker.Replace(event.Detail)
		return &masked
	case *Warning:
		return &Warning{Header: event.Header, Warning: remasker.Replace(event.Warning), Code: event.Code}
	case *Failure:
		return &Failure{Header: event.Header, Error: remasker.Replace(event.Error), Code: event.Code}
	case *Done:
		masked := *event.Result
		masked.Output = masked.Output.masked(remasker)
		masked.LastText = remasker.Replace(masked.LastText)
		masked.Error = Reason(remasker.Replace(string(masked.Error)))
		return &Done{Header: event.Header, Result: &masked}
	}
	return event
}

// masked returns o with masks for its secrets. JSON that had a secret as a number is no longer
// valid then, and becomes plain text. remasker may be nil.
func (o Output) masked(remasker *strings.Replacer) Output {
	if remasker == nil {
		return o
	}
	text := remasker.Replace(o.Text)
	return Output{Text: text, IsJSON: o.IsJSON && json.Valid([]byte(text))}
}
