"""What toolchains do, and so must work in every sandbox. Each argument names a function."""
import asyncio, errno, multiprocessing, os, pty, signal, socket, stat, sys, tempfile, threading
from multiprocessing import shared_memory


def fails(code, action, *arguments):
    try:
        action(*arguments)
    except OSError as error:
        assert error.errno == code, error
    else:
        assert False, f"{action}{arguments} worked"


def listening(address, family=socket.AF_UNIX, kind=socket.SOCK_STREAM):
    server = socket.socket(family, kind)
    server.bind(address)
    server.listen()
    return server


def talk(server, address):
    with socket.socket(server.family, server.type) as client:
        client.connect(address)
        client.send(b"hello")
    with server.accept()[0] as peer:
        assert peer.recv(9) == b"hello"
        assert peer.recv(9) == b"", "the close was not seen"


def unix_sockets():
    os.umask(0o077)
    folder = tempfile.mkdtemp(dir=".")
    for address in tempfile.mktemp(dir=folder), os.path.abspath(folder + "/a"), tempfile.mktemp(), f"\0{folder}".encode():
        for kind in socket.SOCK_STREAM, socket.SOCK_SEQPACKET:
            with listening(address, kind=kind) as server:
                assert server.getsockname() == address
                talk(server, address)
            fails(errno.ECONNREFUSED, socket.socket(socket.AF_UNIX, kind).connect, address)
            if isinstance(address, str):
                assert stat.S_IMODE(os.stat(address).st_mode) == 0o700
                os.unlink(address)
                fails(errno.ENOENT, socket.socket(socket.AF_UNIX, kind).connect, address)


def moved_unix_socket():
    os.chdir(tempfile.mkdtemp(dir="."))
    server = listening("draft")
    os.rename("draft", "socket")
    os.symlink("socket", "link")
    talk(server, "link")


def socket_by_descriptor():
    """This is how a program gets a long path into a socket's address."""
    path = f"/proc/self/fd/{os.open(tempfile.mkdtemp(), os.O_RDONLY)}/socket"
    talk(listening(path), path)


def restarted_calls():
    """With SA_RESTART, no call fails or is made twice."""
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.siginterrupt(signal.SIGALRM, False)
    signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
    for _ in range(100):
        path = tempfile.mktemp(dir=".")
        listening(path).close()
        os.rename(path, path + "2")
        os.unlink(path + "2")
    signal.setitimer(signal.ITIMER_REAL, 0)


def full_backlog():
    """A connect that waits holds up no other call."""
    path = tempfile.mktemp(dir=".")
    server = listening(path)
    server.listen(0)
    clients = [threading.Thread(target=socket.socket(socket.AF_UNIX).connect, args=[path]) for _ in range(4)]
    for client in clients:
        client.start()
    loopback()
    for client in clients:
        server.accept()
    for client in clients:
        client.join()


def loopback():
    with listening(("127.0.0.1", 0), socket.AF_INET) as server:
        address = server.getsockname()
        talk(server, address)
    fails(errno.ECONNREFUSED, socket.create_connection, address)
    socket.getaddrinfo("localhost", 80, flags=socket.AI_ADDRCONFIG)


def event_loop():
    async def greet(_, writer):
        writer.write(b"hello")
        writer.close()

    async def main():
        path = tempfile.mktemp(dir=".")
        async with await asyncio.start_unix_server(greet, path), await asyncio.start_server(greet, "127.0.0.1") as tcp:
            connections = [asyncio.open_unix_connection(path) for _ in range(20)]
            connections += [asyncio.open_connection(*tcp.sockets[0].getsockname()) for _ in range(20)]
            for reader, _ in await asyncio.gather(*connections):
                assert await reader.read() == b"hello"

    asyncio.run(main())


def process_pool():
    """It has a Unix socket and named semaphores, as every pool does from Python 3.14."""
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        assert pool.map(abs, [-1]) == [1]


def memory():
    made = shared_memory.SharedMemory(create=True, size=8)
    made.buf[0] = 7
    opened = shared_memory.SharedMemory(made.name)
    assert opened.buf[0] == 7
    made.unlink()
    fails(errno.ENOENT, shared_memory.SharedMemory, made.name)


def terminal():
    child, master = pty.fork()
    if child == 0:
        os.execvp("sh", ["sh", "-c", "test -t 0 && printf hello >/dev/tty; read line"])
    assert os.read(master, 99) == b"hello"
    os.write(master, b"\n")
    assert os.waitpid(child, 0)[1] == 0


def files():
    for top in ".", None:
        source, target = tempfile.mkdtemp(dir=top), tempfile.mkdtemp(dir=top)
        with open(source + "/file", "w") as file:
            file.write("text")
        os.rename(source + "/file", target + "/file")
        os.link(target + "/file", source + "/link")
        os.truncate(source + "/link", 2)
        assert open(target + "/file").read() == "te"


def java_attach():
    """These are HotSpot's steps."""
    path = f"/tmp/.java_pid{os.getpid()}"
    server = listening(path + ".tmp")
    os.chmod(path + ".tmp", 0o600)
    os.rename(path + ".tmp", path)
    talk(server, f"/proc/{os.getpid()}/root{path}")
    print(path)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        globals()[name]()
