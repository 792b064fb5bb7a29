//go:build windows

// Desk sits in a Windows console as a shell would, and is driven through the
// files of its working directory:
//
//	job     a command line to run, as a JSON list; NAME=value sets a variable
//	stdin   what that command gets, on a pipe
//	stdout  what it wrote
//	kill    ends it
//	screen  the console's text, kept up to date
//	colours appears whenever the console is set to act on escape sequences
//
// After each command it shows the exit status, and anything left in disorder.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

const tick = 50 * time.Millisecond

var kernel32 = windows.NewLazySystemDLL("kernel32.dll")

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	check(os.Setenv("PATH", must(os.Getwd())))
	fmt.Println("ready")
	go mirror()
	for range time.Tick(tick) {
		var job []string
		if text, err := os.ReadFile("job"); err == nil && json.Unmarshal(text, &job) == nil {
			check(os.Remove("job"))
			run(job)
		}
	}
}

func run(job []string) {
	program := slices.IndexFunc(job, func(word string) bool { return !strings.Contains(word, "=") })
	cmd := exec.Command(`.\`+job[program], job[program+1:]...)
	var out bytes.Buffer
	cmd.Env = append(os.Environ(), job[:program]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(must(os.ReadFile("stdin"))), &out, os.Stderr
	found := mode()
	check(cmd.Start())
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // The exit status is shown below.
		close(ended)
	}()
	for running := true; running; {
		select {
		case <-ended:
			running = false
		case <-time.After(tick):
			if os.Remove("kill") == nil {
				check(cmd.Process.Kill())
			}
		}
	}
	// What the command started may outlive it for a moment.
	for deadline := time.Now().Add(20 * time.Second); clients() > 0 && time.Now().Before(deadline); {
		time.Sleep(tick)
	}
	check(os.WriteFile("stdout", out.Bytes(), 0o600))
	fmt.Printf("status %d, same mode %v, left running %d.\n", uint32(cmd.ProcessState.ExitCode()), mode() == found,
		clients())
}

// mode returns the console's modes of input and of output.
func mode() (bits [2]uint32) {
	check(windows.GetConsoleMode(windows.Stdin, &bits[0]))
	check(windows.GetConsoleMode(windows.Stdout, &bits[1]))
	return bits
}

// clients counts the processes of ssh and keyprint-ssh.
func clients() int {
	snapshot := must(windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0))
	defer func() { check(windows.CloseHandle(snapshot)) }()
	count, p := 0, windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err := windows.Process32First(snapshot, &p); err == nil; err = windows.Process32Next(snapshot, &p) {
		if strings.HasSuffix(windows.UTF16ToString(p.ExeFile[:]), "ssh.exe") {
			count++
		}
	}
	return count
}

func mirror() {
	readText := kernel32.NewProc("ReadConsoleOutputCharacterW")
	var shown string
	for range time.Tick(tick) {
		var (
			info windows.ConsoleScreenBufferInfo
			read uint32
			text strings.Builder
		)
		check(windows.GetConsoleScreenBufferInfo(windows.Stdout, &info))
		width := int(info.Size.X)
		cells := make([]uint16, width*int(info.CursorPosition.Y+1))
		ok, _, err := readText.Call(uintptr(windows.Stdout), uintptr(unsafe.Pointer(&cells[0])), uintptr(len(cells)), 0,
			uintptr(unsafe.Pointer(&read)))
		if ok == 0 {
			log.Fatal(err)
		}
		for row := range slices.Chunk(cells, width) {
			text.WriteString(windows.UTF16ToString(row) + "\n")
		}
		if mode()[1]&windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING != 0 {
			check(os.WriteFile("colours", nil, 0o600))
		}
		if text.String() != shown {
			shown = text.String()
			check(os.WriteFile("screen", []byte(shown), 0o600))
		}
	}
}
