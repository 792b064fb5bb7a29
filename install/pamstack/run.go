package pamstack

// impression is libpam's opinion of an attempt so far.
type impression uint8

const (
	undecided impression = iota
	positive
	negative
)

type verdict struct {
	impression impression
	status     Code
}

// run is libpam's state between two modules. Equal runs have equal futures.
type run struct {
	next    int // next is the index of the line that runs next, or len(stack) at the end.
	now     verdict
	entered [maxDepth]verdict // entered holds the verdict on entering each open substack, for "reset".
}

// Visit is one call of a module.
type Visit struct {
	// Index is the position of the module's line in the stack.
	Index int
	Code  Code
}

// Walk is one pam_authenticate: the modules called, and its result.
type Walk struct {
	Visits []Visit
	Result Code
}

// Walk runs the stack as pam_authenticate does, with modules that return what
// result says.
func (s Stack) Walk(result func(StackedLine) Code) Walk {
	var w Walk
	r := s.start()
	for r.next < len(s) {
		v := Visit{Index: r.next, Code: result(s[r.next])}
		w.Visits = append(w.Visits, v)
		r = s.advance(r, v.Code)
	}
	w.Result = r.result()
	return w
}

func (s Stack) start() run {
	r := run{now: verdict{undecided, PermDenied}}
	r.entered[0] = r.now
	return s.moveTo(r, 0)
}

// advance returns the run after its next module has returned code.
func (s Stack) advance(r run, code Code) run {
	line := &s[r.next]
	next, leave := r.next+1, false
	switch action := line.Control[code]; action {
	case actIgnore:
	case actReset:
		r.now = r.entered[line.Depth]
	case actOK, actDone:
		if r.now.impression == undecided || r.now == (verdict{positive, Success}) {
			r.now = verdict{positive, code}
		}
		leave = action == actDone && r.now.impression == positive
	case actBad, actDie:
		if code == Ignore {
			code = PermDenied
		}
		if r.now.impression != negative {
			r.now = verdict{negative, code}
		}
		leave = action == actDie
	default:
		var landed bool
		next, landed = s.jump(r.next, int(action))
		if !landed {
			r.now = verdict{negative, PermDenied}
		}
	}
	if leave {
		next, _ = s.jump(r.next, len(s))
	}
	return s.moveTo(r, next)
}

// jump returns the index of the line that follows the n lines after from, a substack counting as one.
// It stops short at the end of from's own (sub)stack.
func (s Stack) jump(from, n int) (next int, landed bool) {
	depth := s[from].Depth
	for next = from + 1; n > 0 && next < len(s) && s[next].Depth >= depth; n-- {
		for next++; next < len(s) && s[next].Depth > depth; {
			next++
		}
	}
	return next, n == 0
}

// moveTo goes to the first module at or after next, entering substacks on the way.
func (s Stack) moveTo(r run, next int) run {
	for ; next < len(s) && s[next].Kind == Substack; next++ {
		r.entered[s[next].Depth+1] = r.now
	}
	r.next = next
	depth := 0
	if next < len(s) {
		depth = s[next].Depth
	}
	clear(r.entered[depth+1:])
	return r
}

func (r run) result() Code {
	if r.now.status == Success && r.now.impression != positive {
		return PermDenied
	}
	return r.now.status
}
