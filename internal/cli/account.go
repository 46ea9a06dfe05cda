package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/internal/converted"
	"github.com/retrospan/retrospan/internal/plain"
)

const (
	// examples is how many warnings of one kind are printed without --verbose.
	examples = 5
	// notableSkew is the smallest clock offset that is printed without --verbose. Network delay alone adds a few
	// milliseconds.
	notableSkew = 10 * time.Millisecond
)

// warn prints what went wrong with the input, and what was assumed about it.
func (f *inputFlags) warn(con *console, result *convert.Result) {
	account := &result.Account
	for _, file := range account.Files {
		if file.Err != nil {
			con.say("%s: %v", file.Path, file.Err)
		} else if f.Verbose {
			con.say("%s: %s", file.Path, describeFile(file))
		}
	}
	f.warnOfLinks(con, account.UnreadLinks())
	f.warnOfDamage(con, account)
	for _, clock := range account.Clocks {
		if f.Verbose || clock.Offset.Abs() >= notableSkew {
			con.say("%s", f.describeClock(clock))
		}
	}
	for _, note := range account.Notes {
		con.say("%s", note)
	}
	if len(f.Service) > 0 && account.Recognised() {
		f.warnOfServices(con, result.Services())
	}
	for _, node := range f.Node {
		if !f.hasNode(result, node) {
			con.say("--node %s: the input has no log of such a node; the JSON summary lists them under cluster", node)
		}
	}
	if len(f.Client) > 0 && account.Kept == 0 && account.Filtered > 0 {
		con.say("hint: --client takes a whole name, as the summary's table of clients has it")
	}
}

func (f *inputFlags) warnOfLinks(con *console, links []convert.File) {
	if len(links) == 0 {
		return
	}
	if !f.Verbose { // --verbose has listed them all already
		for _, link := range links[:min(len(links), examples)] {
			con.say("%s: %s", link.Path, describeFile(link))
		}
		if len(links) > examples {
			con.say("and %s like these; --verbose lists them", plain.Count(len(links)-examples, "more link"))
		}
	}
	con.say("hint: links inside a folder are not followed; name them, as in DIR/*.log, or the folder that they lead to")
}

func (f *inputFlags) warnOfDamage(con *console, account *convert.Account) {
	shown, where := account.Damage, ""
	if !f.Verbose {
		shown, where = shown[:min(len(shown), examples)], "; --verbose lists them"
	}
	for _, damage := range shown {
		con.say("%s:%d: %s", damage.File, damage.Line, damage.Reason)
	}
	if account.Damaged > len(shown) {
		con.say("and %s like these%s", plain.Count(account.Damaged-len(shown), "more record"), where)
	}
	isCut := func(damage convert.Damage) bool { return !damage.OverLimit }
	if slices.ContainsFunc(account.Damage, isCut) {
		con.say("hint: pagers, rotation and log shippers damage records; the original log file may hold them whole")
	}
}

// unknownServices returns the --service values that name none of the input's services.
func (f *inputFlags) unknownServices(existing []string) []string {
	unknown := slices.Clone(f.Service)
	for _, service := range existing {
		realName := f.pseudonyms().Reveal(service)
		unknown = slices.DeleteFunc(unknown, func(name string) bool { return name == service || name == realName })
	}
	return unknown
}

func (f *inputFlags) warnOfServices(con *console, existing []string) {
	for _, name := range f.unknownServices(existing) {
		con.say("--service %s: the input has no such service; it has %s", name, strings.Join(existing, ", "))
	}
}

func describeFile(file convert.File) string {
	switch {
	case file.MissingTarget != "":
		return "passed over: link to " + file.MissingTarget
	case file.Skipped != "":
		return "passed over: " + file.Skipped
	case len(file.Logs) == 0:
		return "no etcd or Kubernetes log"
	}
	found := plain.Count(file.Records, "record")
	if file.Events > 0 {
		found += ", " + plain.Count(file.Events, "event line")
	}
	return fmt.Sprintf("%s log, %s", strings.Join(file.Logs, " and "), found)
}

func (f *inputFlags) describeClock(clock convert.Clock) string {
	oneNode := clock.Member.Node != "" && clock.Member.Node == clock.APIServer.Node
	if oneNode && clock.Offset.Abs() < notableSkew {
		return fmt.Sprintf("%s used %s, and they share a clock (%s)",
			clock.APIServer, clock.Member, plain.Count(clock.Pairs, "call"))
	}
	side, outcome := "ahead of", "times are as logged, --align-clocks moves etcd's"
	if clock.Offset < 0 {
		side = "behind"
	}
	if f.AlignClocks {
		outcome = "etcd's spans were moved to match"
	}
	return fmt.Sprintf("the clock of %s is %s %s that of %s (%s); %s", clock.Member,
		plain.Duration(clock.Offset.Abs()), side, clock.APIServer, plain.Count(clock.Pairs, "call"), outcome)
}

// closeAccount prints the totals of what was read, and returns an error if the input should fail the run.
func (f *inputFlags) closeAccount(con *console, account *convert.Account) error {
	f.sayTotals(con, account)
	return f.accountError(account)
}

func (f *inputFlags) accountError(account *convert.Account) error {
	unreadable := len(account.Unreadable())
	switch {
	case unreadable > 0:
		return failure(fmt.Errorf("%s could not be read", plain.Count(unreadable, "input")))
	case !account.Recognised():
		return f.noLogError(account)
	case f.Strict && account.Damaged > 0:
		return failure(fmt.Errorf("--strict: %s", plain.Count(account.Damaged, "damaged record")))
	}
	return nil
}

func (f *inputFlags) sayTotals(con *console, account *convert.Account) {
	counts := []string{
		plain.Count(account.Traces, "trace"),
		plain.Count(account.Duplicates, "duplicate"),
		plain.Number(account.Damaged) + " damaged",
	}
	for _, others := range []struct {
		count int
		noun  string
	}{
		{account.Companions, "other etcd record"}, {account.KineRecords, "kine record"},
		{account.AuditEvents, "slow audit event"}, {account.RequestLines, "slow request line"},
		{account.Events, "event"},
	} {
		if others.count > 0 {
			counts = append(counts, plain.Count(others.count, others.noun))
		}
	}
	con.say("%s in %s", strings.Join(counts, ", "), plain.Count(len(account.Files), "file"))
	if !f.NoJoin && account.Joined+account.Ambiguous+account.Alone > 0 {
		con.say("%s: %s joined, %s ambiguous, %s alone", callsIn(account),
			plain.Number(account.Joined), plain.Number(account.Ambiguous), plain.Number(account.Alone))
	}
	if account.Filtered > 0 {
		all := account.Kept + account.Filtered
		con.say("the filters kept %s of %s", plain.Number(account.Kept), plain.Count(all, "span tree"))
	}
}

// callsIn names the kind of datastore record (etcd's, kine's or both) that was joined to apiserver requests.
func callsIn(account *convert.Account) string {
	switch {
	case account.KineRecords == 0:
		return "etcd traces"
	case account.HasLog("etcd"):
		return "etcd traces and SQL statements"
	}
	return "SQL statements"
}

func (f *inputFlags) noLogError(account *convert.Account) error {
	hints := []string{"--verbose lists each file and what it was taken for"}
	switch {
	case slices.ContainsFunc(f.Paths, converted.IsFile):
		hints = append(hints,
			`that is the output of "retrospan convert", which "retrospan export" takes; a summary needs the logs`)
	case len(account.UnreadLinks()) == 0: // links have had their own hint
		hints = append(hints, "to get one: kubectl -n kube-system logs etcd-NODE > etcd.log")
	}
	return failure(errors.New("nothing looked like an etcd or Kubernetes log"), hints...)
}
