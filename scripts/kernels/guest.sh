#!/bin/bash
# The first process of the guest that run.sh boots. It runs the sandbox's tests as
# on the system that $1 names, and turns the guest off.
export PATH=/usr/bin:/bin:/usr/sbin:/sbin HOME=/root

busybox mount -t proc proc /proc
busybox mount -t sysfs sys /sys
busybox mount -t securityfs security /sys/kernel/security
busybox mount -t devtmpfs dev /dev
mkdir /dev/pts /dev/shm
busybox mount -t devpts -o ptmxmode=0666 pts /dev/pts
busybox mount -t tmpfs shm /dev/shm
ln -s /proc/self/fd /dev/fd
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
chmod 1777 /tmp
busybox ip link set lo up
echo 1 >/proc/sys/kernel/yama/ptrace_scope # as on Ubuntu

as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
tests=(/sandbox.test -test.v -test.short -test.timeout 1h -test.run "$(</tests)")

uname -r
case $1 in
namespaces)
	TEST_NAMESPACES=true "${as_user[@]}" "${tests[@]}"
	;;
container) # root, with Docker's capabilities; the tests set up the seccomp filter
	capabilities=-all,+chown,+dac_override,+fowner,+fsetid,+kill,+setgid,+setuid,+setpcap
	capabilities+=,+net_bind_service,+net_raw,+sys_chroot,+mknod,+audit_write,+setfcap
	TEST_NAMESPACES=false TEST_ROLE=without-namespaces setpriv --bounding-set "$capabilities" "${tests[@]}"
	;;
apparmor) # Ubuntu lets a user make namespaces, but have no capability in them
	apparmor_parser --quiet --replace <<<'profile restricted flags=(attach_disconnected) { file, network, unix, signal, ptrace, deny capability, }'
	TEST_NAMESPACES=false "${as_user[@]}" aa-exec --profile restricted -- "${tests[@]}"
	;;
*)
	echo "there is no system $1; choose namespaces, container or apparmor"
	;;
esac
busybox reboot -f
