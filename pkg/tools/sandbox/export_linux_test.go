package sandbox

import "testing"

// OpenOnLandlock uses only what an older version of Landlock has.
func (p *Policy) OpenOnLandlock(place Place, version int) (*Sandbox, error) {
	return p.open(place, landlockConfiner(version))
}

func (s *Sandbox) Dir() string { return s.backend.(*linuxSandbox).dir() }

func (s *Sandbox) HasOverlays() bool { return s.backend.(*linuxSandbox).overlays }

func SetSystemSettings(t *testing.T, dir string) {
	previous := systemSettings
	systemSettings = dir
	t.Cleanup(func() { systemSettings = previous })
}

var WithoutCredentials = withoutCredentials

// ClosesAll reports whether each look at dir and its file leaves them closed.
func ClosesAll(dir, file string) bool {
	_, err := layer{userDir: dir}.closed(nil)
	return err != nil && holdsCredential(file) && len(privateFiles(dir)) > 0
}
