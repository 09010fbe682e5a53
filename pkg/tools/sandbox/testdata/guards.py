"""What must fail in every sandbox. The first argument names a function, and the rest are its own."""
import ctypes, os, socket, sys, threading
from multiprocessing import shared_memory
from uses import listening


def refused(action, *arguments):
    try:
        action(*arguments)
    except OSError:
        return
    assert False, f"{action}{arguments} worked"


def truncation(path):
    refused(os.truncate, path, 0)
    refused(os.truncate, f"/proc/self/fd/{os.open(path, os.O_RDONLY)}", 0)
    for access in os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_ACCMODE:
        refused(os.open, path, access | os.O_TRUNC)
    openat2, how = 437, (ctypes.c_uint64 * 3)(os.O_TRUNC, 0, 0)
    assert ctypes.CDLL(None).syscall(openat2, -100, path.encode(), how, ctypes.c_size_t(24)) == -1


def unix_socket(path, abstract):
    """The host's socket stays closed under any name, and beside a command's own."""
    os.symlink(path, "link")
    os.rename(path, "moved")
    own = listening(path), listening("\0" + abstract, kind=socket.SOCK_SEQPACKET)
    os.rename("moved", path)
    for address in path, "link", f"/proc/self/fd/{os.open(path, os.O_PATH)}", "\0" + abstract:
        refused(socket.socket(socket.AF_UNIX).connect, address)
    os.unlink("link")


def changing_call(path):
    """It stays closed while another thread changes what a connect is about."""
    own = listening("own", kind=socket.SOCK_SEQPACKET), listening("own.stream")
    own[1].listen(999)
    address = ctypes.create_string_buffer(b"\1\0own.stream", 110)
    kinds = [socket.socket(socket.AF_INET), socket.socket(socket.AF_UNIX)]
    fd, done = os.dup(kinds[0].fileno()), threading.Event()

    def change():
        while not done.is_set():
            for name, kind in (path, 1), ("own.stream", 0), ("own.stream", 1):
                address.value = b"\1\0" + name.encode()
                os.dup2(kinds[kind].fileno(), fd)

    sys.setswitchinterval(1e-5)
    threading.Thread(target=change, daemon=True).start()
    for _ in range(60):
        kinds.append(kinds[1])  # which must stay open for the other thread
        kinds[1] = socket.socket(socket.AF_UNIX)
        ctypes.CDLL(None).connect(fd, address, 110)
    done.set()
    os.unlink("own")
    os.unlink("own.stream")


def socket_outside(folder):
    refused(socket.socket(socket.AF_UNIX).bind, folder + "/socket")
    refused(socket.socket(socket.AF_UNIX).bind, f"/proc/self/fd/{os.open(folder, os.O_RDONLY)}/socket")
    file = os.open(folder + "/file", os.O_RDONLY)
    mode = os.stat(file).st_mode
    assert ctypes.CDLL(None).bind(file, b"\1\0name", 6) == -1
    assert os.stat(file).st_mode == mode, "a file was taken for a socket"


def port(number):
    """A server of the host's that shares its port with any who ask cannot be joined."""
    server = socket.socket()
    server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    refused(server.bind, ("127.0.0.1", int(number)))


def terminal(path):
    if path != os.ttyname(os.openpty()[1]):  # as it may be in a namespace
        refused(os.open, path, os.O_RDWR | os.O_NOCTTY)
    refused(os.open, "/dev/tty", os.O_RDWR)


def memory(name):
    refused(shared_memory.SharedMemory, name)
    refused(os.unlink, "/dev/shm/" + name)
    refused(os.link, "/dev/shm/" + name, "/dev/shm/link")


def semaphore_and_queue(semaphore, queue, semop):
    libc, raise_by_one = ctypes.CDLL("librt.so.1"), (ctypes.c_short * 3)(0, 1, 0)
    results = {
        "semop": libc.syscall(int(semop), int(semaphore), raise_by_one, ctypes.c_size_t(1)),
        "semtimedop": libc.semtimedop(int(semaphore), raise_by_one, ctypes.c_size_t(1), None),
        "mq_open": libc.mq_open(b"/" + queue.encode(), os.O_RDWR),
        "mq_unlink": libc.mq_unlink(b"/" + queue.encode()),
    }
    assert set(results.values()) == {-1}, results


def java_attach(path):
    """Java's socket is no way to another file of the host's /tmp."""
    draft = f"/tmp/.java_pid{os.getpid()}.tmp"
    server = listening(draft)
    refused(os.rename, draft, path)
    refused(os.rename, path, draft)
    refused(os.unlink, path)
    refused(listening, f"/tmp/.java_pid{os.getppid()}.tmp")


globals()[sys.argv[1]](*sys.argv[2:])
