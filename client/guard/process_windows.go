package guard

import (
	"os/exec"
	"unsafe"

	"golang.org/x/sys/windows"
)

// family is a job object that holds the guard itself, and so all that it starts. Windows ends them
// when the guard goes, however it does.
type family struct{}

func startFamily(cmd *exec.Cmd) (*family, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return nil, err
	}
	if err := windows.AssignProcessToJobObject(job, windows.CurrentProcess()); err != nil {
		return nil, err
	}
	return &family{}, cmd.Start()
}

// terminate is false: Windows has no signal that asks a console program to end.
func (*family) terminate() bool { return false }

func (*family) kill() {}
