// The dynamics of a rigid quadrotor, their discretisation and its Jacobians, for host and device.
#pragma once

#include <cmath>
#include <cuda/std/array>

#include <residua/core.hpp>

#include "trajectory/dual_number.hpp"

namespace trajectory {

using real = float;

inline constexpr int state_size = 12;
inline constexpr int rotors = 4;

/// Where each group of three components starts in a state.
inline constexpr int position = 0;   ///< m, in the world frame, whose z points up.
inline constexpr int attitude = 3;   ///< Roll, pitch and yaw in rad. Singular at a pitch of 90 degrees.
inline constexpr int velocity = 6;   ///< m/s, in the world frame.
inline constexpr int body_rate = 9;  ///< rad/s, about the body's axes.

template <class T = real>
using state = cuda::std::array<T, state_size>;
/// In N. The rotors lie on the body's axes x, y, -x and -y, and neighbours spin in opposite senses.
template <class T = real>
using thrusts = cuda::std::array<T, rotors>;
template <class T = real>
using vector3 = cuda::std::array<T, 3>;

namespace quadrotor {

inline constexpr real gravity = 9.81F;       // m/s^2
inline constexpr real mass = 2.0F;           // kg
inline constexpr real tilt_inertia = 0.03F;  // kg m^2, about the body's x and y axes
inline constexpr real yaw_inertia = 0.055F;  // kg m^2
inline constexpr real drag = 0.4F;           // N s/m
inline constexpr real arm = 0.2F;            // m, from the centre to a rotor
inline constexpr real twist = 0.04F;         // m: a rotor's torque about its axis, over its thrust

/// Of one rotor, in N.
inline constexpr real hover_thrust = mass * gravity / rotors;
inline constexpr real least_thrust = 3;
inline constexpr real most_thrust = 6;

/// The body's x, y and z axes in the world frame: the columns of Rz(yaw) Ry(pitch) Rx(roll).
template <class T>
RESIDUA_HOST_DEVICE cuda::std::array<vector3<T>, 3> body_axes(const state<T>& x) {
  using std::cos, std::sin;
  const T sr = sin(x[attitude]), sp = sin(x[attitude + 1]), sy = sin(x[attitude + 2]);
  const T cr = cos(x[attitude]), cp = cos(x[attitude + 1]), cy = cos(x[attitude + 2]);
  return {{{cy * cp, sy * cp, T(0) - sp},
           {cy * sp * sr - sy * cr, sy * sp * sr + cy * cr, cp * sr},
           {cy * sp * cr + sy * sr, sy * sp * cr - cy * sr, cp * cr}}};
}

/// dx/dt, from Newton's and Euler's equations.
template <class T>
RESIDUA_HOST_DEVICE state<T> derivative(const state<T>& x, const thrusts<T>& u) {
  using std::cos, std::sin;
  state<T> rate{};

  // m dv/dt = thrust * up - drag * v - m g e_z
  const vector3<T> up = body_axes(x)[2];
  const T thrust = u[0] + u[1] + u[2] + u[3];
  for (int axis = 0; axis < 3; ++axis) {
    rate[position + axis] = x[velocity + axis];
    rate[velocity + axis] = (thrust * up[axis] - T(drag) * x[velocity + axis]) / T(mass);
  }
  rate[velocity + 2] = rate[velocity + 2] - T(gravity);

  // The rates of the Euler angles that make up the body rate w = (p, q, r).
  const T roll = x[attitude], pitch = x[attitude + 1];
  const T p = x[body_rate], q = x[body_rate + 1], r = x[body_rate + 2];
  const T yaw_rate = (q * sin(roll) + r * cos(roll)) / cos(pitch);
  rate[attitude] = p + yaw_rate * sin(pitch);
  rate[attitude + 1] = q * cos(roll) - r * sin(roll);
  rate[attitude + 2] = yaw_rate;

  // J dw/dt = torque - w x J w
  const T gyroscopic = (T(yaw_inertia) - T(tilt_inertia)) * r;
  rate[body_rate] = (T(arm) * (u[1] - u[3]) - gyroscopic * q) / T(tilt_inertia);
  rate[body_rate + 1] = (T(arm) * (u[2] - u[0]) + gyroscopic * p) / T(tilt_inertia);
  rate[body_rate + 2] = T(twist) * (u[0] - u[1] + u[2] - u[3]) / T(yaw_inertia);
  return rate;
}

/// x + duration * rate.
template <class T>
RESIDUA_HOST_DEVICE state<T> extrapolate(state<T> x, const state<T>& rate, T duration) {
  for (int i = 0; i < state_size; ++i) x[i] = x[i] + duration * rate[i];
  return x;
}

/// f(x, u): the state after `dt` seconds of constant thrusts, by one classical Runge-Kutta step.
template <class T>
RESIDUA_HOST_DEVICE state<T> step(const state<T>& x, const thrusts<T>& u, T dt) {
  const state<T> k1 = derivative(x, u);
  const state<T> k2 = derivative(extrapolate(x, k1, dt / T(2)), u);
  const state<T> k3 = derivative(extrapolate(x, k2, dt / T(2)), u);
  const state<T> k4 = derivative(extrapolate(x, k3, dt), u);
  state<T> mean_rate{};
  for (int i = 0; i < state_size; ++i) mean_rate[i] = (k1[i] + T(2) * (k2[i] + k3[i]) + k4[i]) / T(6);
  return extrapolate(x, mean_rate, dt);
}

/// To first order about a point (x, u), f = A x + B u + c. These are the columns of [A B c].
inline constexpr int model_columns = state_size + rotors + 1;

/// Differentiates `step` exactly: along an axis for a column of A or B, and along (x, u) itself for
/// c = f - (A x + B u).
RESIDUA_HOST_DEVICE state<> model_column(int column, const state<>& x, const thrusts<>& u, real dt) {
  using dual = dual_number<real>;
  const bool is_c = column == model_columns - 1;
  const auto seeded = [&](real value, int axis) {
    return dual(value, is_c ? value : static_cast<real>(axis == column));
  };
  state<dual> seeded_x;
  thrusts<dual> seeded_u;
  for (int i = 0; i < state_size; ++i) seeded_x[i] = seeded(x[i], i);
  for (int i = 0; i < rotors; ++i) seeded_u[i] = seeded(u[i], state_size + i);

  const state<dual> f = step(seeded_x, seeded_u, dual(dt));
  state<> entries{};
  for (int i = 0; i < state_size; ++i) entries[i] = is_c ? f[i].value - f[i].slope : f[i].slope;
  return entries;
}

}  // namespace quadrotor
}  // namespace trajectory
