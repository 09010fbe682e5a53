package launcher

import (
	"fmt"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// The versions of Landlock's ABI that added what we use.
const (
	landlockFiles       = 1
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

// landlockRights returns the rights that we use in one version of Landlock's ABI.
func landlockRights(version int) ll.RulesetAttr {
	var all ll.RulesetAttr
	for since, added := range map[int]ll.RulesetAttr{
		landlockFiles:       {HandledAccessFS: ll.AccessFSRefer - 1},
		landlockRefer:       {HandledAccessFS: ll.AccessFSRefer},
		landlockTruncate:    {HandledAccessFS: ll.AccessFSTruncate},
		landlockTCP:         {HandledAccessNet: ll.AccessNetBindTCP | ll.AccessNetConnectTCP},
		landlockScopes:      {Scoped: ll.ScopeSignal | ll.ScopeAbstractUnixSocket},
		landlockUnixSockets: {HandledAccessFS: ll.AccessFSResolveUnix},
		landlockUDP:         {HandledAccessNet: ll.AccessNetConnectSendUDP},
	} {
		if version >= since {
			all.HandledAccessFS |= added.HandledAccessFS
			all.HandledAccessNet |= added.HandledAccessNet
			all.Scoped |= added.Scoped
		}
	}
	return all
}

// newRuleset returns a ruleset with the Plan's grants. Any Landlock domain also
// stops ptrace, and the reading of /proc/PID/environ, of processes outside it.
func (c confinement) newRuleset() (int, error) {
	attr := landlockRights(c.landlock)
	if c.Network != Supervised { // in which only the supervisor binds and connects
		attr.HandledAccessNet = 0
	}
	ruleset, err := ll.LandlockCreateRuleset(&attr, 0)
	if err != nil {
		return -1, fmt.Errorf("landlock: %w", err)
	}
	for access, paths := range map[uint64][]string{
		ll.AccessFSReadDir:                   c.List,
		readAccess:                           c.Read,
		attr.HandledAccessFS &^ neverGranted: c.Write,
	} {
		for _, path := range paths {
			if err := grant(ruleset, path, access); err != nil {
				unix.Close(ruleset)
				return -1, fmt.Errorf("landlock: %s: %w", path, err)
			}
		}
	}
	return ruleset, nil
}

func grant(ruleset int, path string, access uint64) error {
	fd, err := openExact(path)
	if IsShortage(err) {
		return err
	}
	if err != nil {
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
