#!/usr/bin/env bash
# Boots Debian 12's kernels under qemu, with no network, and runs the sandbox's
# tests on each. It needs Debian 12 on amd64, whose packages make up the guest.
#
# To run less:  KERNELS=6.1 SYSTEMS=container RUN=TestSandboxNetwork make test-kernels
set -euo pipefail
cd "$(dirname "$0")/../.."
PATH=$PATH:/usr/sbin:/sbin
dir=$PWD/bin/kernels

declare -A kernel_packages=([6.1]=linux-image-cloud-amd64 [6.12]=linux-image-6.12-cloud-amd64)
guest_packages=(apparmor bash busybox-static coreutils dash diffutils findutils git grep kmod libc-bin python3 sed util-linux)

fail() {
	echo "kernels: $*" >&2
	exit 1
}

install_tools() {
	hash qemu-system-x86_64 cpio mke2fs depmod 2>/dev/null && return
	local as_root=()
	((EUID == 0)) || as_root=(sudo)
	"${as_root[@]}" apt-get update -qq
	"${as_root[@]}" apt-get install -qq --no-install-recommends qemu-system-x86 cpio e2fsprogs kmod
}

# apt_alone ARGUMENT... runs apt-get as on a system that has nothing installed.
apt_alone() {
	mkdir -p "$dir"/apt/{lists,archives}/partial
	apt-get -qq -o Debug::NoLocking=1 -o APT::Sandbox::User="$(id -un)" -o Dir::State::status=/dev/null \
		-o Dir::State::lists="$dir/apt/lists" -o Dir::Cache="$dir/apt" "$@"
}

# The packages are unpacked, not installed, which needs no privilege.
make_root() {
	[[ -e $dir/root/complete ]] && return
	echo "kernels: downloading the guest's packages" >&2
	rm -rf "$dir/root" "$dir/apt"
	apt_alone update
	apt_alone install --download-only --no-install-recommends "${guest_packages[@]}" "${kernel_packages[@]}" ||
		fail "cannot download the guest's packages; run this on Debian 12, or in a container of it"
	mkdir -p "$dir"/root/{dev,proc,sys,tmp,root}
	for package in "$dir"/apt/archives/*.deb; do
		dpkg-deb --extract "$package" "$dir/root"
	done
	for modules in "$dir"/root/lib/modules/*; do
		depmod --basedir "$dir/root" "${modules##*/}"
	done
	"$dir/root/usr/bin/python3" -m compileall -q "$dir"/root/usr/lib/python3.* # or each start would, under emulation
	echo '127.0.0.1 localhost' >"$dir/root/etc/hosts"
	rm -r "$dir/apt" "$dir/root/usr/share/doc" # where Go would find packages
	touch "$dir/root/complete"
}

make_disk() {
	CGO_ENABLED=0 go test -c -o "$dir/root/sandbox.test" ./pkg/tools/sandbox
	install scripts/kernels/guest.sh "$dir/root/guest.sh"
	echo "${RUN:-^TestSandbox}" >"$dir/root/tests"
	rm -f "$dir/disk"
	mke2fs -q -t ext4 -d "$dir/root" "$dir/disk" 2G >/dev/null
}

# image KERNEL prints its path.
image() {
	compgen -G "$dir/root/boot/vmlinuz-$1.*" || fail "there is no kernel $1; choose among ${!kernel_packages[*]}"
}

# make_initrd RELEASE prints one that only mounts the disk.
make_initrd() {
	local tree=$dir/initrd-$1
	rm -rf "$tree"
	mkdir -p "$tree"/{dev,root}
	cp "$dir/root/bin/busybox" "$tree"
	{
		echo '#!/busybox sh'
		modprobe --dirname "$dir/root" --set-version "$1" --show-depends --all virtio_pci virtio_blk ext4 |
			awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
			while read -r module; do
				cp "$module" "$tree"
				echo "/busybox insmod /${module##*/}"
			done
		echo '/busybox mount -t devtmpfs dev /dev'
		echo '/busybox mount -t ext4 /dev/vda /root'
		echo 'exec /busybox switch_root /root /guest.sh "$@"'
	} >"$tree/init"
	chmod +x "$tree/init"
	(cd "$tree" && find . | cpio --quiet --create --format=newc)
}

# boot KERNEL SYSTEM prints the counts of its tests, and fails unless all passed.
boot() {
	local log=$dir/$1-$2.log
	timeout --foreground 2h qemu-system-x86_64 -nodefaults -display none -no-reboot -nic none -m 1G -serial "file:$log" \
		-kernel "$(image "$1")" -initrd "$dir/$1.initrd" -drive "file=$dir/disk,format=raw,if=virtio,snapshot=on" \
		-append "console=ttyS0 quiet panic=-1 no_timer_check mitigations=off -- $2"
	echo "Linux $1, $2: $(grep -c '^--- PASS' "$log") passed, $(grep -c '^--- FAIL' "$log") failed, $(grep -c '^--- SKIP' "$log") skipped"
	grep -q '^PASS' "$log" || fail "see $log"
}

install_tools
make_root
make_disk
guests=()
for kernel in ${KERNELS:-6.1 6.12}; do
	release=$(image "$kernel")
	make_initrd "${release##*/vmlinuz-}" >"$dir/$kernel.initrd"
	for system in ${SYSTEMS:-namespaces container apparmor}; do
		boot "$kernel" "$system" &
		guests+=($!)
	done
done
status=0
for guest in "${guests[@]}"; do
	wait "$guest" || status=1
done
exit $status
