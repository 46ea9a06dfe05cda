package spans

import "time"

// NoCondition is the value of [Stall.Condition] when no condition explains the stall.
const NoCondition = -1

// A Condition is a fault, or planned work, that lasted for some time in one place. Conditions may overlap.
// One that held up requests has a [Stall] for them. Others, such as an expired certificate, fail requests at once.
type Condition struct {
	Cause Cause `json:"cause"`
	// Node and Service say where it was. They are empty where it was in several places, or the logs do not say.
	Node    string    `json:"node"`
	Service string    `json:"service"`
	Start   time.Time `json:"start"`
	End     time.Time `json:"end"`
	// Standing is set if it lasted for minutes, or stays until someone mends it, as a full disk does.
	// Planned is set if an operator began it.
	Standing   bool       `json:"standing"`
	Planned    bool       `json:"planned"`
	Confidence Confidence `json:"confidence"`
	// Reason says in a few words what the logs show.
	Reason string `json:"reason"`
	// Culprit is the client whose load caused the condition, or empty.
	Culprit string `json:"-"`
	// Failures counts the requests, calls and starts that the logs show to have failed because of it.
	Failures int `json:"failures"`
	// Evidence holds the few lines that best show it, strongest first. It is never empty.
	Evidence []Evidence `json:"-"`
	// Advice is what to do about it, most useful first.
	Advice []Advice `json:"advice"`
}

// Duration is the condition's length in wall time.
func (c *Condition) Duration() time.Duration { return c.End.Sub(c.Start) }
