# The arms of a Mobile ALOHA, side by side; its base is not driven. Metres and radians.
# Poses and end stops are nominal. `hivla calibrate --rig mobile --out FILE` measures yours.
version: 1
name: mobile
hardware: true
table_height: 0.0
arms:
  left:
    model: aloha_vx300s
    driver: follower_left
    position: [-0.3, -0.4, 0.0]
    yaw: 1.5708
    measured: false
    gripper: {closed: 0.6197, open: 1.6214}
    leader:
      driver: leader_left
      gripper: {closed: -0.0552, open: 0.8298}
  right:
    model: aloha_vx300s
    driver: follower_right
    position: [0.3, -0.4, 0.0]
    yaw: 1.5708
    measured: false
    gripper: {closed: 0.6197, open: 1.6214}
    leader:
      driver: leader_right
      gripper: {closed: -0.0552, open: 0.8298}
cameras:
  cam_high: {serial: ''}
  cam_left_wrist: {serial: '', arm: left}
  cam_right_wrist: {serial: '', arm: right}
