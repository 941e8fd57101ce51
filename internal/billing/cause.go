package billing

// A Cause says why access was worked out again. It is stored, and applications see it.
type Cause string

// The causes.
const (
	CauseEvent        Cause = "event"
	CauseRepair       Cause = "repair"
	CauseSync         Cause = "sync"
	CauseSweep        Cause = "sweep"
	CauseBackfill     Cause = "backfill"
	CauseReport       Cause = "report"
	CauseRegistration Cause = "registration"
	CauseOperator     Cause = "operator"
	CauseCatalogue    Cause = "catalogue"
	CauseSettings     Cause = "settings"
	CauseUpgrade      Cause = "upgrade"
	CauseErasure      Cause = "erasure"
	CauseTime         Cause = "time"
)

// Corrects reports whether a change of access with this cause means that we had been wrong.
func (c Cause) Corrects() bool {
	return c == CauseRepair || c == CauseSync || c == CauseSweep || c == CauseBackfill
}
