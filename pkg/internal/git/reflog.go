package git

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// renameIn returns the branch that updates delete and the one that they create, if there is just
// one of each. A Change shows a rename in that way, and the reflog must go with the branch.
func renameIn(updates []Update) (from, to Name) {
	var deleted, created []Name
	for _, u := range updates {
		switch {
		case !strings.HasPrefix(string(u.Name), "refs/heads/"):
		case u.New == "":
			deleted = append(deleted, u.Name)
		case u.Old == "":
			created = append(created, u.Name)
		}
	}
	if len(deleted) != 1 || len(created) != 1 {
		return "", ""
	}
	return deleted[0], created[0]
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
	return os.WriteFile(path, text, 0o666)
}

func (c Command) reflogPath(ctx context.Context, ref Name) string {
	return c.Line(ctx, "rev-parse", "--path-format=absolute", "--git-path", "logs/"+string(ref))
}
