package converge

// Progress is told of each step, and of what a wait is for.
type Progress func(Event)

// Event is one thing that a run has to tell.
type Event struct {
	Stage Stage
	Text  string
	// Later is the number of steps that are planned after one that begins. The next look may find more.
	Later int
}

// Stage is where in a step an event comes.
type Stage int

// The stages of a step.
const (
	// Meanwhile is a wait, a failed try, or how far the work has got.
	Meanwhile Stage = iota
	Begins
	// Ends comes only for a step that has succeeded.
	Ends
)
