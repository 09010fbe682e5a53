package workspace

import "agentctl/pkg/secret"

// WithoutFolder returns a Workspace that has no folder, and masks secrets as options say.
func WithoutFolder(options secret.Options) (*Workspace, error) {
	return &Workspace{options: Options{Secrets: options}}, options.Check()
}

// Secrets returns what masks the output of the tools and checks that run here.
func (w *Workspace) Secrets() *secret.Masker {
	type key struct{}
	masker, _ := Attach(w, key{}, func() (*secret.Masker, func() error, error) {
		if w.view.Secrets != nil {
			return w.view.Secrets, nil, nil
		}
		if original := w.Original(); original != w {
			return original.Secrets().For(w.dir), nil, nil
		}
		return secret.NewMasker(w.dir, w.options.Secrets), nil, nil
	})
	return masker
}
