package files

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"agentctl/pkg/tools"
	"agentctl/pkg/x/clip"
)

func listTool() tools.Tool {
	return tools.Tool{
		Name:        tools.RoleListFiles,
		Role:        tools.RoleListFiles,
		Description: "List files, but not those that git ignores unless pattern names them.",
		Input: json.RawMessage(`{"type":"object","properties":{` +
			`"pattern":{"type":"string","description":"A folder, or a glob such as *.go or src/**/*.ts"},` +
			`"depth":{"type":"integer","minimum":0,"description":"Levels of folders; 1 is like ls"}},"additionalProperties":false}`),
		MainArgument: "pattern",
		ReadOnly:     true,
		UsesFiles:    true,
		Run:          tools.Typed(list),
	}
}

type listInput struct {
	Pattern string `json:"pattern"`
	Depth   int    `json:"depth"`
}

func list(ctx context.Context, call *tools.Call, in listInput) (tools.Output, error) {
	walk, err := newWalker(call.Workspace, in.Pattern)
	if err != nil {
		return tools.Output{}, err
	}
	var found listing
	var unseen []string // the top folders of the files that did not fit
	walk.depth = in.Depth
	walk.visit = func(folder string, files []fs.DirEntry) {
		for _, file := range files {
			name := path.Join(folder, file.Name())
			if file.IsDir() {
				name += "/"
			}
			found.add(printable(name))
		}
		if found.omitted > 0 && len(files) > 0 {
			unseen = append(unseen, topFolder(walk.start, folder))
		}
	}
	walk.run(ctx)
	if err := ctx.Err(); err != nil {
		return tools.Output{}, err
	}
	text := found.text.String()
	switch {
	case found.omitted > 0:
		text += fmt.Sprintf("[%d more files not shown; narrow the pattern. They are in: %.200s]\n",
			found.omitted, printable(strings.Join(slices.Compact(unseen), " ")))
	case text == "":
		text = "[no files match; those that git ignores are left out]\n"
	}
	return tools.Text(text + unreadableNote(walk.unreadable)), nil
}

// topFolder returns the folder directly in start that holds folder.
func topFolder(start, folder string) string {
	if folder == start {
		return start
	}
	top, _, _ := strings.Cut(strings.TrimPrefix(folder, start+"/"), "/")
	return path.Join(start, top)
}

// A listing keeps the lines that fit on a page, up to the first that does not.
type listing struct {
	text    strings.Builder
	omitted int
}

func (l *listing) add(line string) {
	line = clip.Valid(line)
	if l.omitted > 0 || l.text.Len()+len(line) >= pageLength {
		l.omitted++
		return
	}
	l.text.WriteString(line + "\n")
}

// printable quotes a name that could pass for several lines.
func printable(name string) string {
	if strings.ContainsFunc(name, unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
}

func unreadableNote(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf("[%d paths could not be read in full, such as %.100s]\n", len(names), printable(names[0]))
}
