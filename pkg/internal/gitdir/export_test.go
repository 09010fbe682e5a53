package gitdir

var ParseIndex = parseIndex
