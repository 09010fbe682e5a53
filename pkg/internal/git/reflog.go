package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// renameIn returns the old and the new name of a branch that updates rename, if there is just one.
// A Change shows that as a deletion and a creation, with the same commit or with HEAD following.
func renameIn(updates []Update) (from, to Name) {
	var deleted, created []Update
	for _, u := range updates {
		switch {
		case !strings.HasPrefix(string(u.Name), "refs/heads/"):
		case u.New == "":
			deleted = append(deleted, u)
		case u.Old == "":
			created = append(created, u)
		}
	}
	if len(deleted) != 1 || len(created) != 1 {
		return "", ""
	}
	from, to = deleted[0].Name, created[0].Name
	headFollows := slices.Contains(updates, Update{head, symbolic + string(from), symbolic + string(to)})
	if deleted[0].Old != created[0].New && !headFollows {
		return "", ""
	}
	return from, to
}

// readReflog returns the file of a ref's reflog, or nil if it has none.
func (c Command) readReflog(ctx context.Context, ref Name) []byte {
	if ref == "" {
		return nil
	}
	text, _ := os.ReadFile(c.reflogPath(ctx, ref))
	return text
}

// writeReflog gives a reflog to a ref that is about to be created.
func (c Command) writeReflog(ctx context.Context, ref Name, text []byte) error {
	if len(text) == 0 {
		return nil
	}
	path := c.reflogPath(ctx, ref)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	_ = os.Remove(path) // git leaves the empty folder of a branch such as fix/one
	return os.WriteFile(path, text, 0o666)
}

func (c Command) reflogPath(ctx context.Context, ref Name) string {
	return c.Line(ctx, "rev-parse", "--path-format=absolute", "--git-path", "logs/"+string(ref))
}
