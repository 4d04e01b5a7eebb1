// Calls C and C++ through cgo.
package main

// #include <gnu/libc-version.h>
// int caught(void);
import "C"

import (
	"fmt"
	"runtime"
)

func main() {
	fmt.Println(runtime.GOARCH, C.GoString(C.gnu_get_libc_version()), "caught", C.caught())
}
