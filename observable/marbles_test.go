package observable_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	rx "github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/observable/observabletest"
)

// play makes a stream of events such as "1@10 2@25 |@30": a value, | for
// completion or ! for errBoom, and the time in milliseconds.
func play(script string) ints {
	var events []observabletest.Event[int]
	for event := range strings.FieldsSeq(script) {
		what, when, _ := strings.Cut(event, "@")
		at := time.Duration(number(when)) * ms
		switch what {
		case "|":
			events = append(events, observabletest.Complete[int](at))
		case "!":
			events = append(events, observabletest.Fail[int](at, errBoom))
		default:
			events = append(events, observabletest.Next(at, number(what)))
		}
	}
	return observabletest.Cold(events...)
}

func number(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		panic(err)
	}
	return n
}

// script runs o and describes what it does, as play reads it.
func script[T any](o rx.Observable[T]) func() string {
	return func() string {
		var events []string
		start := time.Now()
		note := func(what any) bool {
			events = append(events, fmt.Sprintf("%v@%d", what, time.Since(start)/ms))
			return true
		}
		if err := o.Run(context.Background(), func(v T) bool { return note(v) }); err != nil {
			note("!")
		} else {
			note("|")
		}
		return strings.Join(events, " ")
	}
}

func digits(a, b int) int { return 10*a + b }

func TestOperatorsInTime(t *testing.T) {
	four := play("1@10 2@20 3@50 4@60 |@100")
	twice := func(v int) ints { return play(fmt.Sprintf("%d1@5 %d2@17 |@18", v, v)) }
	slow := func(o ints) ints { return o.DoOnNext(func(int) { time.Sleep(25 * ms) }) }
	wait := func(ctx context.Context, v int) (int, error) {
		err := rx.Timer(time.Duration(max(v, -v))*ms).Run(ctx, ignore)
		if v < 0 {
			err = errBoom
		}
		return v, err
	}
	for _, c := range []struct {
		name string
		got  func() string
		want string
	}{
		{"Timer", script(rx.Timer(30 * ms)), "0@30 |@30"},
		{"Timer in the past", script(rx.Timer(-ms)), "0@0 |@0"},
		{"Interval", script(rx.Interval(10 * ms).Take(3)), "0@10 1@20 2@30 |@30"},
		{"Interval piles up no ticks", script(rx.Interval(10 * ms).Take(4).DoOnNext(func(v int) {
			if v == 0 {
				time.Sleep(55 * ms)
			}
		})), "0@65 1@65 2@70 3@80 |@80"},
		{"TimeInterval", script(rx.TimeInterval(four.Take(3))), "{1 10ms}@10 {2 10ms}@20 {3 30ms}@50 |@50"},
		{"Timestamp", script(rx.Map(rx.Timestamp(four.Take(2)), func(v rx.Timestamped[int]) int {
			return v.Time.Nanosecond() / int(ms)
		})), "10@10 20@20 |@20"},

		{"Delay", script(four.Delay(15 * ms)), "1@25 2@35 3@65 4@75 |@115"},
		{"Delay of nothing", script(four.Delay(0)), "1@10 2@20 3@50 4@60 |@100"},
		{"Delay lets an error overtake", script(play("1@10 2@30 !@35").Delay(15 * ms)), "1@25 !@35"},
		{"Delay when full", script(rx.Range(1, 5).Delay(10*ms, rx.MaxBuffered(2))), "1@10 2@10 3@10 4@20 5@20 |@20"},
		{"Delay hears of an error when full", script(play("1@10 !@15").Delay(50*ms, rx.MaxBuffered(1))), "!@15"},
		{"Delay with a slow subscriber", script(slow(play("1@0 2@20 |@90").Delay(10 * ms))), "1@35 2@60 |@100"},
		{"Debounce", script(four.Debounce(15 * ms)), "2@35 4@75 |@100"},
		{"Debounce flushes on completion", script(four.Debounce(45 * ms)), "4@100 |@100"},
		{"Debounce fails at once", script(play("1@10 !@12").Debounce(15 * ms)), "!@12"},
		{"Throttle", script(four.Throttle(15 * ms)), "1@10 3@50 |@100"},
		{"Throttle opens on the dot", script(four.Throttle(10 * ms)), "1@10 2@20 3@50 4@60 |@100"},
		{"Sample", script(rx.Sample(four, rx.Interval(22*ms))), "2@22 4@66 |@100"},
		{"Sample ends with its ticks", script(rx.Sample(four, play("0@15 |@30"))), "1@15 |@30"},
		{"Sample stays current", script(slow(rx.Sample(play("1@1 2@12 3@14 4@16 |@90"), play("0@5 0@20")))), "1@30 4@55 |@90"},

		{"BufferTime", script(rx.BufferTime(four, 22*ms)), "[1 2]@22 []@44 [3 4]@66 []@88 |@100"},
		{"BufferTime sends the rest", script(rx.BufferTime(four, time.Second)), "[1 2 3 4]@100 |@100"},
		{"BufferTime when full", script(rx.BufferTime(four, 35*ms, rx.MaxBuffered(2))), "[1 2]@20 [3]@55 [4]@90 |@100"},
		{"Buffer sends on the last value", script(rx.Buffer(four, 3)), "[1 2 3]@50 [4]@100 |@100"},
		{"Window", script(rx.Window(four, 3, rx.Sum)), "6@50 4@100 |@100"},
		{"Window holds nothing back", script(rx.Window(four, 3, itself)), "1@10 2@20 3@50 4@60 |@100"},
		{"WindowTime", script(rx.WindowTime(four, 22*ms, rx.Sum)), "3@22 0@44 7@66 0@88 |@100"},
		{"WindowTime when full", script(rx.WindowTime(four, 35*ms, rx.Sum, rx.MaxBuffered(2))), "3@20 3@55 4@90 |@100"},

		{"Merge", script(rx.Merge(four, play("9@15 |@120"))), "1@10 9@15 2@20 3@50 4@60 |@120"},
		{"Merge fails at once", script(rx.Merge(four, play("!@15"))), "1@10 !@15"},
		{"none to combine", script(rx.Concat(rx.Merge[int](), rx.Amb[int](), rx.Concat[int]())), "|@0"},
		{"Amb", script(rx.Amb(four, play("9@5 8@70 |@80"), play("!@7"))), "9@5 8@70 |@80"},
		{"Amb follows a completion", script(rx.Amb(four, play("|@5"))), "|@5"},
		{"Amb follows an error", script(rx.Amb(four, play("!@5"))), "!@5"},
		{"Zip", script(rx.Zip(four, play("7@15 8@16 9@17 |@18"), digits)), "17@15 28@20 39@50 |@50"},
		{"Zip3", script(rx.Zip3(four, play("7@15 8@16 |@18"), play("5@1 6@30 7@31"), func(a, b, c int) int { return digits(digits(a, b), c) })), "175@15 286@30 |@30"},
		{"Zip3 hears of an error behind values", script(rx.Zip3(play("1@1 2@2 3@3"), play("1@5 !@8"), rx.Never[int](), func(int, int, int) int { return 0 })), "!@8"},
		{"Zip4", script(rx.Zip4(play("1@4"), play("2@3"), play("3@9 |@9"), play("4@1"), func(a, b, c, d int) int { return digits(digits(digits(a, b), c), d) })), "1234@9 |@9"},
		{"Zip hears of an error behind a value", script(rx.Zip(rx.Never[int](), play("1@5 !@8"), digits)), "!@8"},
		{"CombineLatest", script(rx.CombineLatest(four, play("7@25 8@55 |@56"), digits)), "27@25 37@50 38@55 48@60 |@100"},
		{"CombineLatest with an empty input", script(rx.CombineLatest(four, play("|@25"), digits)), "|@25"},
		{"WithLatestFrom", script(rx.WithLatestFrom(four, play("6@5 7@25 8@30 |@31"), digits)), "16@10 26@20 38@50 48@60 |@100"},
		{"WithLatestFrom waits", script(rx.WithLatestFrom(four, play("7@25"), digits)), "17@25 27@25 37@50 47@60 |@100"},
		{"WithLatestFrom an empty input", script(rx.WithLatestFrom(four, play("|@25"), digits)), "|@25"},
		{"Join by arrival", script(rx.Join(rx.Timestamp(four), rx.Timestamp(play("7@24 8@55 |@56")), 5*ms, digits)),
			"27@24 38@55 48@60 |@100"},
		{"Join ends early", script(rx.Join(rx.Timestamp(four), rx.Timestamp(play("7@12 |@13")), 5*ms, digits)), "17@12 |@20"},
		{"TakeUntil", script(rx.TakeUntil(four, rx.Timer(25*ms))), "1@10 2@20 |@25"},
		{"TakeUntil an end", script(rx.TakeUntil(four, play("|@15"))), "1@10 |@15"},
		{"TakeUntil with a slow subscriber", script(slow(rx.TakeUntil(rx.Range(1, 9), rx.Timer(30*ms)))), "1@25 2@50 |@50"},
		{"SkipUntil", script(rx.SkipUntil(four, play("0@25 !@30"))), "3@50 4@60 |@100"},
		{"SkipUntil an end", script(rx.SkipUntil(four, play("|@25"))), "|@100"},

		{"FlatMap", script(rx.FlatMap(four.Take(2), twice)), "11@15 21@25 12@27 22@37 |@38"},
		{"FlatMap hears of an error when full", script(rx.FlatMap(play("1@0 !@8"), twice, rx.MaxConcurrent(1))), "11@5 !@8"},
		{"ConcatMap", script(rx.ConcatMap(four.Take(2), twice)), "11@15 12@27 21@33 22@45 |@46"},
		{"SwitchMap", script(rx.SwitchMap(four, twice)), "11@15 21@25 22@37 31@55 41@65 42@77 |@100"},
		{"SwitchMap finishes the last", script(rx.SwitchMap(four.Take(2), twice)), "11@15 21@25 22@37 |@38"},
		{"ParallelMap", script(rx.ParallelMap(rx.Just(30, 10, 20, 5), wait, rx.MaxConcurrent(3))), "30@30 10@30 20@30 5@35 |@35"},
		{"ParallelMap fails in turn", script(rx.ParallelMap(rx.Just(30, -10, 900), wait)), "30@30 !@30"},
		{"ParallelMap's input fails in turn", script(rx.ParallelMap(failing(30), wait)), "30@30 !@30"},
	} {
		inBubble(t, c.name, func(t *testing.T) { assert.Equal(t, c.want, c.got()) })
	}
}
