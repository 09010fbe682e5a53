package secret

import (
	"cmp"
	"regexp"
	"strings"
	"sync"
)

// A layout is a way to give a secret a name, other than name=value and its like.
type layout struct {
	// words, in lower case, end the name. The pattern matches what follows, and its group is the value.
	words   []string
	pattern string
	// nameStart is what the name must begin with.
	nameStart string
	// name is that of the value, if the word is a command and not a name.
	name string
	// members, if set, picks several values out of the group.
	members string
}

const (
	colour    = `\x1b\[[0-9;]*m`
	bareValue = "([^\\s\"'`\\\\\\x1b]+)"
	// inlineValue may have the end of a list or a statement right after it.
	inlineValue = "([^\\s\"'`\\\\\\x1b]*[^\\s\"'`\\\\\\x1b,;}\\]])"
)

var secretWords = []string{"password", "passwd", "passphrase", "pwd", "_pass", "secret", "token", "key"}

var layouts = []layout{
	// --password VALUE
	{words: secretWords, nameStart: "--", pattern: ` +["']?` + inlineValue},
	// name: DB_PASSWORD and then value: VALUE, in YAML, JSON, HCL or the attributes of XML
	{words: secretWords, pattern: `["']?,?\s*["']?[vV]alue["']? *[:=] *["']?` + inlineValue},
	// JSON in a JSON string
	{words: secretWords, pattern: `\\+" *: *\\+"` + bareValue + `\\+"`},
	// a colour after the name, before the value, or after the value
	{words: secretWords, pattern: `"?(?:` + colour + `[ "]*)+[:=](?:` + colour + `|[ "])*` + inlineValue},
	{words: secretWords, pattern: `[ "]*[:=][ "]*(?:` + colour + `[ "]*)+` + inlineValue},
	{words: secretWords, pattern: `(?:=|: )` + bareValue + colour},
	// YAML's block scalars, and its quote within quotes
	{words: secretWords, pattern: `: +[>|][+-]?\r?\n +(\S+) *(?:\r?\n|$)`},
	{words: secretWords, pattern: ` *[:=] *'((?:[^'\s]*'')+[^'\s]*)'`},
	// passwords = { admin = "VALUE" }
	{words: []string{"password"}, pattern: `[sS]"? *[:=] *\{([^{}]*)`, members: `[:=] *"([^"\s]+)"`},

	{words: []string{"curl"}, name: "password", pattern: ` (?:[^|;&\n]* )?(?:-u ?|--user[ =])["']?[^\s:"']*:` + inlineValue},
	{words: []string{"login"}, name: "password", pattern: ` (?:[^|;&\n]* )?-p +["']?` + inlineValue},
	{words: []string{"sshpass"}, name: "password", pattern: ` -p *["']?` + inlineValue},
	{words: []string{"mysql", "mysqldump"}, name: "password", pattern: ` (?:[^|;&\n]* )?-p["']?` + inlineValue},
}

// A matcher is a layout that is ready for use.
type matcher struct {
	layout
	value, member *regexp.Regexp
}

// A wordMatcher is one word of a layout. The patterns are compiled when a text first holds the word.
type wordMatcher struct {
	word    string
	compile func() matcher
}

var wordMatchers = sync.OnceValue(func() map[trigram][]wordMatcher {
	byEnding := map[trigram][]wordMatcher{}
	for _, l := range layouts {
		compile := sync.OnceValue(func() matcher {
			return matcher{l, regexp.MustCompile("^" + l.pattern), regexp.MustCompile(l.members)}
		})
		for _, word := range l.words {
			ending := endingOf([]byte(word))
			byEnding[ending] = append(byEnding[ending], wordMatcher{word, compile})
		}
	}
	return byEnding
})

// layoutAssignments finds the assignments of the layouts that have a word which ends at an offset.
func layoutAssignments(text []byte, end int) (found []assignment) {
	for _, m := range wordMatchers()[endingOf(text[:end])] {
		if endsInFold(text[:end], m.word) {
			found = append(found, m.compile().after(text, end)...)
		}
	}
	return found
}

// after returns the values that follow a name which ends at an offset.
func (m matcher) after(text []byte, end int) (found []assignment) {
	match := m.value.FindSubmatchIndex(text[end:min(len(text), end+probeLength)])
	if match == nil {
		return nil
	}
	name := cmp.Or(m.name, nameWithoutColour(text[:end]))
	if !strings.HasPrefix(name, m.nameStart) || !holdsSecret(name) || isCursor(name) {
		return nil
	}
	start := end + match[2]
	group := text[start : end+match[3]]
	if m.members == "" {
		isQuoted := text[start-1] == '"' || text[start-1] == '\''
		return []assignment{{name: name, value: string(group), start: start, quoted: isQuoted}}
	}
	for _, member := range m.member.FindAllSubmatchIndex(group, -1) {
		value := string(group[member[2]:member[3]])
		found = append(found, assignment{name: name, value: value, start: start + member[2], quoted: true})
	}
	return found
}

// nameWithoutColour is nameAtEnd without the end of a colour, such as the 1m of ESC[1m.
func nameWithoutColour(text []byte) string {
	name := string(nameAtEnd(text))
	if rest := strings.TrimLeft(name, "0123456789"); rest != name {
		return strings.TrimPrefix(rest, "m")
	}
	return name
}
