package server

// AddRoutes lets a test learn every route.
var AddRoutes = (*Server).addRoutes
