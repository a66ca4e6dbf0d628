// Counts the program's device allocations, and so sees a leak that the driver's 2 MiB pages would hide.
#pragma once

namespace soak {

struct allocation_count {
  long made;
  long live;
};

allocation_count count_allocations();

}  // namespace soak
