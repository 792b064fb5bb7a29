// Command keyprint-worker decides one authentication for pam_keyprint.so, which
// starts it with their socket as descriptor 3.
//
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0
package main

import (
	"fmt"
	"os"

	"keyprint/pam/worker"
)

func main() {
	if err := worker.Serve(3); err != nil {
		fmt.Fprintf(
			os.Stderr,
			"keyprint-worker: %v\nThis program is only for pam_keyprint.so to start; see keyprint(8).\n",
			err,
		)
		os.Exit(2)
	}
}
