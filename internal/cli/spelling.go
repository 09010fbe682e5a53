package cli

import (
	"strings"
	"unicode"
)

// spellOption writes an option of the Go API as the flag that sets it.
func spellOption(field, value string) string {
	flag, separator := "--"+kebabCase(field), " "
	switch field {
	case "Model":
		flag = "-m"
	case "Fallbacks":
		flag = "--fallback"
	case "Sandbox":
		separator = "="
	}
	if value == "" {
		return flag
	}
	return flag + separator + shellWord(value)
}

// kebabCase turns MaxSteps into max-steps, BaseURL into base-url and MCPConfig into mcp-config.
func kebabCase(field string) string {
	isLower := func(i int) bool { return i < len(field) && unicode.IsLower(rune(field[i])) }
	var name strings.Builder
	for i, r := range field {
		isInnerCapital := i > 0 && unicode.IsUpper(r)
		if isInnerCapital && (isLower(i-1) || isLower(i+1)) {
			name.WriteByte('-')
		}
		name.WriteRune(unicode.ToLower(r))
	}
	return name.String()
}

// shellWord quotes text if a shell would not take it as it stands.
func shellWord(text string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-+.,/:=@%", r)
	}
	if !strings.ContainsFunc(text, special) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
