package console

import (
	"fmt"

	"github.com/entitled-go/entitled/internal/queries"
)

// A percent is a place in a drawing. Drawings have no fixed width, so they fit a phone while their text keeps its size.
type percent float64

func (p percent) String() string { return fmt.Sprintf("%.2f%%", float64(p)) }

type tick struct {
	X     percent
	Label string
}

// A chart has one column an hour, in two panels: events and lag.
type chart struct {
	Columns []column
	Ticks   []tick
	Total   int64
	// EventsMax and LagMax are the heights of the panels.
	EventsMax int64
	LagMax    float64
}

type column struct {
	X, Width            percent
	Events, Failed, Lag bar
	Hint                string
}

type bar struct{ Y, Height percent }

func barOf(value, top float64) bar {
	if value <= 0 {
		return bar{Y: 100}
	}
	// One failure among thousands must still show.
	height := percent(max(3, 100*value/top))
	return bar{Y: 100 - height, Height: height}
}

func drawChart(hours []queries.Hour) (c chart) {
	for _, h := range hours {
		c.Total, c.EventsMax, c.LagMax = c.Total+h.Events, max(c.EventsMax, h.Events), max(c.LagMax, h.LagSeconds)
	}
	for i, h := range hours {
		slot := 100 / percent(len(hours))
		left, at := slot*percent(i), h.Start.UTC().Format("15:04")
		c.Columns = append(c.Columns, column{
			X: left + slot*0.12, Width: slot * 0.76,
			Events: barOf(float64(h.Events), float64(c.EventsMax)), Failed: barOf(float64(h.Failed), float64(c.EventsMax)), Lag: barOf(h.LagSeconds, c.LagMax),
			Hint: fmt.Sprintf("%s: %s, %s failed, lag %s", at, count(h.Events, "event"), number(h.Failed), seconds(h.LagSeconds)),
		})
		if i%4 == 2 {
			c.Ticks = append(c.Ticks, tick{left + slot/2, at})
		}
	}
	return c
}
