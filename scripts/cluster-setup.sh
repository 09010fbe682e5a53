#!/usr/bin/env bash
# Installs what the live tests of the cluster examples need, without root, and
# starts nothing. Finished parts are skipped. Under the folder that it prints:
#
#   kubernetes/bin/   the control plane, etcd and kubectl, from conda-forge
#   slurm/            Debian's packages of Slurm and MUNGE, unpacked
set -euo pipefail

dir=${AGENTCTL_LIVE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/agentctl-live}

fail() {
	echo "cluster-setup: $*" >&2
	exit 1
}

install_kubernetes() {
	local version=1.34.3
	local stamp=$dir/kubernetes/installed-$version
	[[ -e $stamp ]] && return
	command -v micromamba >/dev/null ||
		fail "micromamba is needed to install Kubernetes; get it from https://mamba.readthedocs.io"
	echo "cluster-setup: installing Kubernetes $version" >&2
	micromamba create --yes --quiet --prefix "$dir/kubernetes" --override-channels --channel conda-forge \
		"kubernetes-server=$version" "kubernetes-client=$version" etcd >&2
	touch "$stamp"
}

# The packages are only unpacked, since to install them would start their daemons.
install_slurm() {
	local packages=(slurmctld slurmd slurm-client slurm-wlm-basic-plugins munge) missing package
	[[ -e $dir/slurm/installed ]] && return
	command -v apt-get >/dev/null || fail "apt-get is needed to fetch Slurm; use Debian or Ubuntu"
	echo "cluster-setup: unpacking Slurm" >&2
	if ! apt-cache show slurmctld &>/dev/null; then
		apt-get update -qq >&2 || fail "apt does not know Slurm; run apt-get update as root"
	fi
	mapfile -t missing < <(apt-get --simulate --no-install-recommends install "${packages[@]}" | awk '$1 == "Inst" { print $2 }')
	mkdir -p "$dir/slurm/packages"
	(cd "$dir/slurm/packages" && apt-get download -qq "${packages[@]}" "${missing[@]}") >&2
	for package in "$dir"/slurm/packages/*.deb; do
		dpkg-deb --extract "$package" "$dir/slurm"
	done
	rm -r "$dir/slurm/packages"
	touch "$dir/slurm/installed"
}

mkdir -p "$dir"
dir=$(cd "$dir" && pwd)
install_kubernetes
install_slurm
echo "$dir"
