package warden

import (
	"fmt"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// The versions of Landlock's ABI that added what we use.
const (
	landlockRefer       = 2
	landlockTruncate    = 3
	landlockTCP         = 4
	landlockScopes      = 6
	landlockUnixSockets = 9
	landlockUDP         = 10
)

const (
	readAccess = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSReadDir
	// fileAccess is what a rule may say of anything but a folder.
	fileAccess = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate
	// neverGranted leaves a command only the Unix sockets that it made itself.
	neverGranted = ll.AccessFSMakeChar | ll.AccessFSMakeBlock | ll.AccessFSResolveUnix
)

// restrictFiles applies Landlock to the calling thread. Any Landlock domain also
// stops ptrace, and the reading of /proc/PID/environ, of processes outside it.
func (p *Plan) restrictFiles() error {
	attr := ll.RulesetAttr{HandledAccessFS: ll.AccessFSRefer - 1}
	if p.Landlock >= landlockRefer {
		attr.HandledAccessFS |= ll.AccessFSRefer
	}
	if p.Landlock >= landlockTruncate {
		attr.HandledAccessFS |= ll.AccessFSTruncate
	}
	if p.Network == Supervised {
		attr.HandledAccessNet = ll.AccessNetBindTCP | ll.AccessNetConnectTCP // only the supervisor does these
		if p.Landlock >= landlockUDP {
			attr.HandledAccessNet |= ll.AccessNetConnectSendUDP
		}
	}
	if p.Landlock >= landlockScopes {
		attr.Scoped = ll.ScopeSignal | ll.ScopeAbstractUnixSocket
	}
	if p.Landlock >= landlockUnixSockets {
		attr.HandledAccessFS |= ll.AccessFSResolveUnix
	}
	ruleset, err := ll.LandlockCreateRuleset(&attr, 0)
	if err != nil {
		return fmt.Errorf("landlock: %w", err)
	}
	defer unix.Close(ruleset)

	for access, paths := range map[uint64][]string{
		ll.AccessFSReadDir:                   p.List,
		readAccess:                           p.Read,
		attr.HandledAccessFS &^ neverGranted: p.Write,
	} {
		for _, path := range paths {
			if err := grant(ruleset, path, access); err != nil {
				return fmt.Errorf("landlock: %s: %w", path, err)
			}
		}
	}
	return ll.LandlockRestrictSelf(ruleset, 0)
}

func grant(ruleset int, path string, access uint64) error {
	fd, err := openExact(path)
	if IsShortage(err) {
		return err
	} else if err != nil {
		return nil // what cannot be opened stays closed
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= fileAccess
	}
	if access == 0 {
		return nil
	}
	return ll.LandlockAddPathBeneathRule(ruleset, &ll.PathBeneathAttr{AllowedAccess: access, ParentFd: fd}, 0)
}

// AllowsUnixSockets reports whether commands can make Unix sockets of their own.
func (p *Plan) AllowsUnixSockets() bool { return p.Landlock >= landlockUnixSockets }

// AllowsRenames reports whether commands can rename or link a file into another folder.
func (p *Plan) AllowsRenames() bool { return p.Landlock >= landlockRefer }
