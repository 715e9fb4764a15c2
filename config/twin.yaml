# The MuJoCo twin of a Stationary ALOHA. Metres and radians.
# The origin is the centre of the table top, z is up, and the operator stands on the -y side.
version: 1
name: twin
arms:
  left:
    model: aloha_vx300s
    position: [-0.469, -0.019, 0.02]
    yaw: 0.0
    gripper: {closed: 0.6197, open: 1.6214}
    leader: {gripper: {closed: -0.0552, open: 0.8298}}
  right:
    model: aloha_vx300s
    position: [0.469, -0.019, 0.02]
    yaw: 3.14159265
    gripper: {closed: 0.6197, open: 1.6214}
    leader: {gripper: {closed: -0.0552, open: 0.8298}}
# A camera with no tilt or yaw looks along +x of the table, or of its arm's gripper. Tilt is downwards.
cameras:
  cam_high: {position: [0.0, -0.303794, 1.02524], yaw: 1.5708, tilt: 1.1348}
  cam_low: {position: [0.0, -0.377167, 0.0316055], yaw: 1.5708, tilt: -0.0952}
  cam_left_wrist: {arm: left, position: [0.0253, 0.0, 0.0825], tilt: 0.4363}
  cam_right_wrist: {arm: right, position: [0.0253, 0.0, 0.0825], tilt: 0.4363}
