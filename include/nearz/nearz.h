/* nearz: exact nearest neighbours. Include this header; it includes one header for each topic.
 *
 * Build an index once, then search it from any number of threads. Neighbours come in order of
 * distance, and then of id; a point's id is its row number. Every engine, instruction set, thread
 * count and batch size gives the same bits. docs/exactness.md has the whole contract. */
#ifndef NEARZ_NEARZ_H
#define NEARZ_NEARZ_H

#define NEARZ_VERSION "0.2.0"

#include <nearz/changes.h>
#include <nearz/clusters.h>
#include <nearz/common.h>
#include <nearz/device.h>
#include <nearz/files.h>
#include <nearz/index.h>
#include <nearz/metrics.h>
#include <nearz/morton.h>
#include <nearz/nearest.h>
#include <nearz/neighbor_list.h>
#include <nearz/neighborhoods.h>
#include <nearz/point_clouds.h>
#include <nearz/predict.h>
#include <nearz/radius.h>
#include <nearz/search.h>
#include <nearz/shards.h>
#include <nearz/spanning_tree.h>

#endif
