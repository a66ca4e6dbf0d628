residua_add_python_test(manual test_manual.py)

# The programs that the manual shows. Each expected number has a closed form, is the simulated truth, or is
# another solver's.
# tests/vector runs the one for dual_vector.
function(residua_check_example name answer)
  add_test(NAME manual/${name} COMMAND ${name})
  set_tests_properties(manual/${name} PROPERTIES PASS_REGULAR_EXPRESSION "${answer}" ${ARGN})
endfunction()

# Mass j of 32 moves by j (33 - j) / (6 stiffness), and the middle one is j = 17. Blocks print in any order.
set(chain "stiffness (1[^0-9]+45[.]33|2[^0-9]+22[.]67|3[^0-9]+15[.]11|4[^0-9]+11[.]33)\n")
string(REPLACE "[^0-9]+" ": converged, the middle moves by " chain "${chain}")
residua_check_example(in_kernel "${chain}${chain}${chain}${chain}" SKIP_REGULAR_EXPRESSION "in_kernel needs a GPU")

# A cosine of m half-waves is an eigenvector, so x = b / (1 + w (2 - 2 cos(m pi / 100))), for m = 5 and 6.
string(CONCAT tracks
  "w = 1: converged, starts at .0[.]9730, 0[.]9615.\n"
  "w = 10: converged, starts at .0[.]7999, 0[.]7351.\n"
  "w = 100: converged, starts at .0[.]2879, 0[.]2192.\n")
residua_check_example(batch "${tracks}")

# Both carts' numbers are Clarabel's, for the QP in the forces alone. Up to 1.5 s the first follows by hand too: full
# force until it has the top speed, and then none.
string(CONCAT cart
  "converged, cost 504[.]172\n"
  "0[.]0 s: -3[.]000 m, -?0[.]000 m/s, 2[.]000 N\n"
  "0[.]7 s: -2[.]510 m, 1[.]400 m/s, 1[.]000 N\n"
  "1[.]5 s: -1[.]315 m, 1[.]500 m/s, -?0[.]000 N\n"
  "2[.]5 s: -0[.]130 m, 0[.]477 m/s, -1[.]199 N\n")
residua_check_example(mpc "${cart}")

if(RESIDUA_SPARES_GPU_PROGRAMS)
  add_test(NAME manual/control_in_kernel COMMAND ${CMAKE_COMMAND} -E echo "needs a GPU")
else()
  string(JOIN "|" carts
    "1 N: converged, cost 638[.]6, at -1[.]875" "2 N: converged, cost 474[.]3, at -0[.]904"
    "3 N: converged, cost 405[.]7, at -0[.]433" "4 N: converged, cost 367[.]3, at -0[.]254")
  string(REPEAT "at most (${carts}) m after 1[.]5 s\n" 4 carts)
  residua_check_example(control_in_kernel "${carts}")
endif()
set_tests_properties(manual/control_in_kernel PROPERTIES SKIP_REGULAR_EXPRESSION "needs a GPU")

# The sine series of the discrete problem gives 0.073657.
residua_check_example(sparse_cg "converged, 0[.]07366 at the centre")

if(TARGET radial_mri)
  residua_check_example(radial_mri "converged, 1[.]0 at the centre and 0[.]0 in a corner")
else()
  add_test(NAME manual/radial_mri COMMAND ${CMAKE_COMMAND} -E echo "needs FFTW")
  set_tests_properties(manual/radial_mri PROPERTIES SKIP_REGULAR_EXPRESSION "needs FFTW")
endif()
