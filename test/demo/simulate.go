package main

import (
	"fmt"
	"os"
	"time"

	"keyprint/scorer"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

// thief is another user of the machine.
const thief = "mallory"

func simulate(r *runner) {
	s := start(r, password)
	owner, impostor := typist.New(1, password), typist.New(2, password)

	heading("Alice enrols")
	fmt.Println("Both typists are simulated. docs/accuracy.md has the figures for real people.")
	fmt.Println()
	showCommand(rig.Command("keyprint", "enroll", user))
	s.Terminal().Mirror(os.Stdout).Enrol(user, password, owner.Take(20))

	// login types each typing in turn, and then gives up at any further prompt.
	login := func(command rig.Cmd, typings ...scorer.Typing) (admitted bool) {
		fmt.Printf("The keys:             %s\n", password)
		for _, typing := range typings {
			fmt.Printf("The pause after each: %s\n", pauses(typing))
		}
		fmt.Println()
		term := s.Terminal().Mirror(os.Stdout).Start(showCommand(command))
		defer term.HangUp()
		for term.Match(`(Password|code): \z`) != nil {
			if len(typings) == 0 {
				term.Paste("")
				continue
			}
			term.Type(password, typings[0])
			typings = typings[1:]
		}
		return term.Wait() == 0
	}
	mustBe := func(want, admitted bool) {
		if admitted != want {
			r.Fatalf("that login should have ended otherwise. The log:\n%s", s.Log())
		}
	}
	pamtester := rig.Pamtester(service, user)
	heading("Alice logs in")
	mustBe(true, login(pamtester, owner.Usual()))
	heading("Her rhythm is off once, so she types it again")
	mustBe(true, login(pamtester, owner.Impostor(), owner.Usual()))

	heading("A thief has recorded her exact rhythm, and tries it from his own account")
	s.AddUser(thief, "his own")
	s.Guard("su")
	mustBe(false, login(rig.Command("su", user).As(thief), owner.Usual()))

	heading("An impostor at her own terminal types her password, without a mistake")
	mustBe(false, login(pamtester, impostor.Take(scorer.DefaultBudget)...))

	heading("The owner was admitted and the impostor refused")
	fmt.Println("The system is gone now. `make try` does the same with your own fingers.")
}

// pauses draws each interval as a bar.
func pauses(typing scorer.Typing) string {
	const step = 30 * time.Millisecond
	heights := []rune("▁▂▃▄▅▆▇█")
	var bars []rune
	for _, key := range typing[1:] {
		bars = append(bars, heights[min(int(key.Interval/step), len(heights)-1)])
	}
	return string(bars)
}
