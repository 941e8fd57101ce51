package console

import (
	"net/http"

	"github.com/entitled-go/entitled/internal/apperror"
)

type problem struct{ Heading, Detail, Advice, Back string }

var problemPage = newPage[problem]("problem")

func showProblem(v *visit, err error) error {
	described := apperror.Describe(err)
	p := problem{Heading: "That could not be done", Detail: sentence(described.Detail), Back: v.cameFrom()}
	switch described.Status {
	case http.StatusBadRequest:
		p.Advice = "Your browser’s Back button returns to the form with what you typed."
	case http.StatusForbidden:
		p.Heading, p.Advice = "That is not allowed", "If it needs doing, ask an administrator."
	case http.StatusNotFound:
		p.Heading, p.Advice = "Nothing here", "Check the address, or search for the ID."
	case http.StatusServiceUnavailable, http.StatusBadGateway:
		p.Heading, p.Advice = "Something is not answering", "If it lasts more than a few minutes, tell an engineer."
	}
	return problemPage.show(v, described.Status, p.Heading, p)
}
