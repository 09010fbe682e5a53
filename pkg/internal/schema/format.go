package schema

import (
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"time"
)

// format returns the check of a common format, or nil. Others, such as OpenAPI's
// int32 or password, only describe.
func format(name string) *predicate {
	matching := func(pattern string) func(string) bool {
		return regexp.MustCompile(`^(?i:` + pattern + `)$`).MatchString
	}
	switch name {
	case "date":
		return ofStrings("a date such as 2030-01-31", isDate)
	case "time":
		return ofStrings("a time such as 23:59:00Z", matching(clock))
	case "date-time":
		isTime := matching("T" + clock)
		return ofStrings("a date-time such as 2030-01-31T23:59:00Z", func(text string) bool {
			return len(text) > len(time.DateOnly) && isDate(text[:len(time.DateOnly)]) && isTime(text[len(time.DateOnly):])
		})
	case "duration":
		const n = `\d+([.,]\d+)?`
		isDuration := matching(`-?P(` + n + `Y)?(` + n + `M)?(` + n + `W)?(` + n + `D)?(T(` + n + `H)?(` + n + `M)?(` + n + `S)?)?`)
		return ofStrings("a duration such as P1DT12H", func(text string) bool {
			return isDuration(text) && !strings.ContainsAny(text[len(text)-1:], "PTpt")
		})
	case "email":
		return ofStrings("an email address", matching(`[^\s@<>(),;:".]+(\.[^\s@<>(),;:".]+)*@`+host))
	case "hostname":
		return ofStrings("a host name", matching(host+`\.?`))
	case "ipv4", "ipv6":
		return ofStrings("an "+name+" address", func(text string) bool {
			address, err := netip.ParseAddr(text)
			return err == nil && address.Is4() == (name == "ipv4")
		})
	case "uri", "url":
		return ofStrings("an absolute URI", func(text string) bool {
			parsed, err := url.Parse(text)
			return err == nil && parsed.Scheme != "" && !strings.Contains(text, " ")
		})
	case "uuid", "uuid4":
		return ofStrings("a UUID", matching(`[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}`))
	}
	return nil
}

const host = `([a-z\d]([a-z\d-]{0,61}[a-z\d])?\.)*[a-z\d]([a-z\d-]{0,61}[a-z\d])?`

// clock may lack its zone, as Pydantic's and Zod's local times do.
const clock = `([01]\d|2[0-3]):[0-5]\d(:([0-5]\d|60)(\.\d+)?)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)?`

func isDate(text string) bool {
	_, err := time.Parse(time.DateOnly, text)
	return err == nil
}
