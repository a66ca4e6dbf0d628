import residua

A, B, Q, R = [[1, 0.1], [0, 1]], [[0.005], [0.1]], [[10, 0], [0, 1]], [[0.1]]  # A cart, in steps of 0.1 s.
plan = residua.solve_control(A=A, B=B, Q=Q, R=R, x0=[-3, 0], u_min=-2, u_max=2, steps=40)
print(plan.u[0], plan.x[10])  # [2.] [-2.  2.]: full force for the first second.
