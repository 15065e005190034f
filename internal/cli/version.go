package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// version is the tag, or else the commit, that Go stamps into a binary built in a git clone.
func version() string {
	name := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok {
		name = info.Main.Version
	}
	return fmt.Sprintf("flashsale %s %s %s/%s", name, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
