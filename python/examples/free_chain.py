import numpy as np
import scipy.sparse

import residua

D = scipy.sparse.diags([-1.0, 1.0], [0, 1], shape=(2, 3))  # Three nodes in a row, and nothing to hold them.
B = np.array([[1.0, 1.0], [0.0, -2.0], [-1.0, 1.0]])
result = residua.cg(D.T @ D, B, precond="amg", null_space="constant")
print(result.x[0, 0].round(6), result.converged)  # 1.0 [ True  True]
