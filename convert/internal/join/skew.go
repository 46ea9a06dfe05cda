package join

import "github.com/retrospan/retrospan/convert/internal/record"

// skew is how far the member's clock is ahead, where the offset is more than a network explains.
func (c *ClockOffset) skew() int64 {
	if c.Offset >= 0 && c.Offset < networkDelay {
		return 0
	}
	return c.Offset - loopbackDelay
}

// setSkews sets each process's clock skew, relative to the first apiserver that measured offsets connect it to.
func setSkews(clocks []ClockOffset) {
	clocksOf := map[*record.Process][]*ClockOffset{}
	for i := range clocks {
		clock := &clocks[i]
		clocksOf[clock.APIServer] = append(clocksOf[clock.APIServer], clock)
		clocksOf[clock.Member] = append(clocksOf[clock.Member], clock)
	}
	reached := map[*record.Process]bool{}
	for _, first := range clocks {
		if reached[first.APIServer] {
			continue
		}
		reached[first.APIServer] = true
		for queue := []*record.Process{first.APIServer}; len(queue) > 0; queue = queue[1:] {
			for _, clock := range clocksOf[queue[0]] {
				other, skew := clock.across(queue[0])
				if !reached[other] {
					reached[other], other.Skew = true, skew
					queue = append(queue, other)
				}
			}
		}
	}
}

// across returns the process at the other end of a clock offset, and its skew, given the skew of this one.
func (c *ClockOffset) across(from *record.Process) (other *record.Process, skew int64) {
	if from == c.APIServer {
		return c.Member, from.Skew + c.skew()
	}
	skew = from.Skew - c.skew()
	if abs(skew) < 2*ms {
		skew = 0
	}
	return c.APIServer, skew
}
