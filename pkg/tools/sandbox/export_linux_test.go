package sandbox

import "testing"

// OpenOnLandlock uses only what an older version of Landlock has.
func (p *Policy) OpenOnLandlock(place Place, version int) (*Sandbox, error) {
	return p.open(place, version, modes())
}

func (s *Sandbox) HasNamespaces() bool { return s.namespaces }

func (s *Sandbox) HasOverlays() bool { return s.overlays }

func SetSystemSettings(t *testing.T, dir string) {
	previous := systemSettings
	systemSettings = dir
	t.Cleanup(func() { systemSettings = previous })
}

var WithoutCredentials = withoutCredentials
