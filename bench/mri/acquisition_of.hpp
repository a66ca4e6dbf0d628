// A case as the precompiled reconstruction takes it.
#pragma once

#include "mri/cases.hpp"
#include "support/precompiled/sense_reconstruction.hpp"

namespace bench {

template <class Real>
support::acquisition<Real> acquisition_of(const mri_case<Real>& scan) {
  return {scan.shape, scan.trajectory, scan.weights, scan.maps, scan.sets, scan.field_map, scan.times};
}

}  // namespace bench
