package sandbox

import (
	"encoding/binary"
	"errors"
	"runtime"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// syscallFilter closes what namespaces leave open: a socket file in a read-only folder, a virtual
// machine's host, the user's kernel keyring, and memory that no process is charged for.
func syscallFilter() ([]byte, error) {
	arch, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !known {
		return nil, errors.New("it is made for amd64 and arm64 only")
	}
	const (
		numberAt, archAt, firstArgumentAt, secondArgumentAt = 0, 4, 16, 24
		x32Calls, socketTypeBits                            = 0x40000000, 0xf
	)
	allow := bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}
	refuse := func(errno unix.Errno) bpf.Instruction {
		return bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(errno)}
	}
	load := func(offset uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: offset, Size: 4} }
	program := []bpf.Instruction{
		load(archAt), bpf.JumpIf{Cond: bpf.JumpEqual, Val: arch, SkipTrue: 1}, refuse(unix.ENOSYS),
		load(numberAt), bpf.JumpIf{Cond: bpf.JumpLessThan, Val: x32Calls, SkipTrue: 1}, refuse(unix.ENOSYS),
	}
	on := func(value uint32, then bpf.Instruction) {
		program = append(program, bpf.JumpIf{Cond: bpf.JumpEqual, Val: value, SkipFalse: 1}, then)
	}
	on(unix.SYS_CONNECT, refuse(unix.ENETUNREACH))
	for _, call := range []uint32{
		unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_MEMFD_CREATE, unix.SYS_SHMGET,
		unix.SYS_MSGGET, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_PTRACE, unix.SYS_SYSLOG,
	} {
		on(call, refuse(unix.ENOSYS))
	}
	program = append(program,
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.SYS_SOCKET, SkipTrue: 2},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.SYS_SOCKETPAIR, SkipTrue: 1}, allow,
		load(firstArgumentAt))
	// These reach only the sandbox's own, empty network.
	for _, family := range []uint32{unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK} {
		on(family, allow)
	}
	// Pipes to children are Unix sockets. One for datagrams could send to a file without connecting.
	program = append(program,
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.AF_UNIX, SkipTrue: 1}, refuse(unix.EAFNOSUPPORT),
		load(secondArgumentAt), bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: socketTypeBits})
	on(unix.SOCK_STREAM, allow)
	on(unix.SOCK_SEQPACKET, allow)

	raw, err := bpf.Assemble(append(program, refuse(unix.EACCES)))
	if err != nil {
		return nil, err
	}
	return binary.Append(nil, binary.NativeEndian, raw)
}
