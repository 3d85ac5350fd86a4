"""`nearz outliers --remove` with laspy and Open3D. Arguments: INTERFACE OUTPUT POINTS."""

import sys

import laspy
import numpy as np
import open3d as o3d

interface, output, source = sys.argv[1:]
cloud = laspy.read(source)
# Open3D counts each point among its own neighbours, so 21 of them are nearz's 20.
if interface == "tensor":
    points = o3d.t.geometry.PointCloud(o3d.core.Tensor.from_numpy(np.ascontiguousarray(cloud.xyz)))
    kept = points.remove_statistical_outliers(21, 2.0)[1].numpy()
else:
    points = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(np.ascontiguousarray(cloud.xyz)))
    kept = np.asarray(points.remove_statistical_outlier(21, 2.0)[1])
cloud.points = cloud.points[kept]
cloud.write(output)
