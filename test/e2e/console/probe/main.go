// Probe reads one password from its terminal and writes the entry to standard
// output as JSON, so that tests can see what was captured.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"

	"keyprint/capture"
)

func main() {
	terminal, err := capture.OpenOwn()
	if err != nil {
		log.Fatal(err)
	}
	entry, err := terminal.Ask(context.Background(), "Password: ")
	if err := errors.Join(err, terminal.Close()); err != nil {
		log.Fatal(err)
	}
	if err := json.NewEncoder(os.Stdout).Encode(entry); err != nil {
		log.Fatal(err)
	}
}
